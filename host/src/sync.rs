//! Locking that a panic does not spoil.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No holder leaves its value half changed, so a panic elsewhere does not end the other tasks.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
