//! Each ecosystem with its real tools.

mod python;
