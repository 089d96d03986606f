//! Maps paths on the runner to paths in the repository.

use std::fs;
use std::path::{Component, Path, PathBuf};

#[derive(Debug)]
pub(in crate::github) struct Checkout {
    workspace: PathBuf,
    canonical_workspace: PathBuf,
    working_directory: PathBuf,
}

impl Checkout {
    /// `working_directory` is spelled as in the workflow, with its symbolic links unresolved.
    pub(in crate::github) fn new(workspace: &Path, working_directory: &Path) -> Self {
        Self {
            workspace: normalize_path(workspace),
            canonical_workspace: fs::canonicalize(workspace)
                .unwrap_or_else(|_| workspace.to_owned()),
            working_directory: working_directory.to_owned(),
        }
    }

    /// The repository paths of `path`: first as it is spelled, then with symbolic links resolved.
    ///
    /// The spelling comes first because a pull request can replace the policy, or a directory above
    /// it, with a link to a new file. The base branch has nothing at the link's target.
    pub(in crate::github) fn list_repository_paths(&self, path: impl AsRef<Path>) -> Vec<String> {
        let absolute_path = self.working_directory.join(path);
        let mut paths = Vec::from_iter(self.to_repository_path(&normalize_path(&absolute_path)));
        if let Ok(canonical_path) = fs::canonicalize(&absolute_path) {
            paths.extend(self.to_repository_path(&canonical_path));
        }
        paths.dedup();
        paths
    }

    fn to_repository_path(&self, path: &Path) -> Option<String> {
        let segments: Vec<&str> = self
            .strip_workspace(path)?
            .iter()
            .map(|segment| segment.to_str())
            .collect::<Option<_>>()?;
        // `actions/checkout` can put the repository in a subdirectory. The outermost repository is
        // used, because a pull request can add an inner one as a submodule.
        let root_depth = (0..segments.len())
            .find(|depth| {
                self.workspace
                    .join(segments[..*depth].join("/"))
                    .join(".git")
                    .exists()
            })
            .unwrap_or(0);
        if root_depth == segments.len() {
            return None;
        }
        Some(segments[root_depth..].join("/"))
    }

    fn strip_workspace<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        for workspace in [&self.workspace, &self.canonical_workspace] {
            if let Ok(relative_path) = path.strip_prefix(workspace) {
                return Some(relative_path);
            }
        }
        // The workspace can have a third spelling, such as a short name on Windows.
        let alias = path
            .ancestors()
            .filter(|ancestor| {
                fs::canonicalize(ancestor)
                    .is_ok_and(|canonical| canonical == self.canonical_workspace)
            })
            .last()?;
        path.strip_prefix(alias).ok()
    }
}

/// Removes `.` and `..` without accessing the file system.
fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                normalized.pop();
            }
            _ => normalized.push(component),
        }
    }
    normalized
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_relative_to_the_outermost_repository() {
        let workspace = tempfile::tempdir().unwrap();
        let root = workspace.path();
        fs::create_dir_all(root.join("app/.git")).unwrap();
        fs::create_dir_all(root.join("app/evals/.git")).unwrap();
        let checkout = Checkout::new(root, &root.join("./app/evals/"));

        assert_eq!(
            checkout.list_repository_paths("release.yaml"),
            ["evals/release.yaml"]
        );
        assert_eq!(
            checkout.list_repository_paths("../ci/./release.yaml"),
            ["ci/release.yaml"]
        );
        assert_eq!(
            checkout.list_repository_paths(root.join("app/release.yaml")),
            ["release.yaml"]
        );
        assert_eq!(
            checkout.list_repository_paths("../../../release.yaml"),
            [""; 0]
        );
    }
}
