//! The `file` tag: the files that each case was read from.

use crate::input::options::Options;
use crate::run::names::FILE_TAG;
use crate::run::{Suite, Tag};

/// The paths of one suite's cases. They join the suite last, so that a file's own `file` tag wins.
#[derive(Default)]
pub(crate) struct FileTag {
    paths: Tag,
}

impl FileTag {
    /// Starts to track the cases of the next file.
    pub(crate) fn start_file(options: &Options, suite: &mut Suite) {
        if options.needs_tag(FILE_TAG) {
            suite.cases.start_tracking();
        }
    }

    /// Records `path` for every case since [`Self::start_file`].
    pub(crate) fn finish_file(&mut self, path: &str, options: &Options, suite: &mut Suite) {
        if options.needs_tag(FILE_TAG) {
            for case in suite.cases.take_tracked() {
                self.paths.add_value(case, path);
            }
        }
    }

    pub(crate) fn add_to_suite(self, suite: &mut Suite) {
        let case_count = suite.cases.len() as u32;
        let tag = suite.get_or_add_tag(FILE_TAG);
        if tag.values.is_empty() {
            *tag = self.paths;
            return;
        }
        for case in 0..case_count {
            if tag.get_values(case).next().is_none() {
                for index in self.paths.get_values(case) {
                    tag.add_value(case, self.paths.values.get(index));
                }
            }
        }
    }
}
