//! A project's files, wherever they are read from.

use std::rc::Rc;

use crate::paths::{join, parent, within};

type Reader<'a> = Box<dyn Fn(&str) -> Option<Vec<u8>> + 'a>;

pub struct Files<'a> {
    paths: Rc<[String]>,
    read: Reader<'a>,
}

impl<'a> Files<'a> {
    /// `read` gives a file's bytes. It may know files that `paths` lacks, such as installed ones.
    pub fn new(mut paths: Vec<String>, read: impl Fn(&str) -> Option<Vec<u8>> + 'a) -> Self {
        paths.sort();
        Self { paths: paths.into(), read: Box::new(read) }
    }

    /// The same paths, read from another place.
    pub fn read_with<'b>(&self, read: impl Fn(&str) -> Option<Vec<u8>> + 'b) -> Files<'b> {
        Files { paths: self.paths.clone(), read: Box::new(read) }
    }

    #[cfg(test)]
    pub(crate) fn of(files: &'a [(&'a str, &'a str)]) -> Self {
        let read = |path: &str| Some(files.iter().find(|file| file.0 == path)?.1.into());
        Self::new(files.iter().map(|file| file.0.to_owned()).collect(), read)
    }

    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        (self.read)(path)
    }

    pub fn folder<'f>(&'f self, path: &'f str) -> Folder<'f> {
        Folder { files: self, path }
    }
}

/// The files as a command sees them from one folder.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    files: &'a Files<'a>,
    pub path: &'a str,
}

impl<'a> Folder<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.files.paths.binary_search(&join(self.path, name)).is_ok()
    }

    /// A file's text, if it exists.
    pub fn read(&self, name: &str) -> Option<String> {
        let bytes = self.files.bytes(&join(self.path, name))?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    /// The text of one of the project's files, which is empty if there is none.
    pub fn text(&self, name: &str) -> String {
        self.has(name).then(|| self.read(name)).flatten().unwrap_or_default()
    }

    /// All files at any depth, by their paths from here.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let Self { files, path } = *self;
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        let rest = &files.paths[files.paths.partition_point(|other| *other < prefix)..];
        rest.iter().map_while(move |other| within(path, other))
    }

    /// Another folder of the project, by its path from the top.
    pub fn at<'p>(&self, path: &'p str) -> Folder<'p>
    where
        'a: 'p,
    {
        Folder { files: self.files, path }
    }

    pub fn exists(&self) -> bool {
        self.path.is_empty() || self.paths().next().is_some()
    }

    /// This folder, and then those around it.
    pub fn upward(&self) -> impl Iterator<Item = Self> + use<'a> {
        let up = |it: &Self| (!it.path.is_empty()).then(|| Self { path: parent(it.path), ..*it });
        std::iter::successors(Some(*self), up)
    }

    /// The folders around this one, the nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<'a> {
        self.upward().skip(1)
    }
}
