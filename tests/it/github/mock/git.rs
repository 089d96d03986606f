//! The repository's commits, and the content-addressed objects that the Git endpoints serve.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug)]
pub(crate) enum Node {
    File(Vec<u8>),
    Link(String),
    Submodule,
}

/// By path.
pub(crate) type Files = BTreeMap<String, Node>;

#[derive(Clone, Default)]
pub(crate) struct Commit {
    pub(crate) files: Files,
    pub(crate) parents: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Git {
    pub(crate) commits: HashMap<String, Commit>,
    pub(crate) main_tip: Option<String>,
    /// The objects whose ids have been served.
    trees: HashMap<String, Files>,
    blobs: HashMap<String, Vec<u8>>,
}

pub(crate) fn compute_object_id(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..20])
}

fn compute_tree_id(files: &Files) -> String {
    compute_object_id(format!("{files:?}").as_bytes())
}

impl Git {
    /// The commit has the files of its first parent, with `changes` written over them.
    pub(crate) fn add_commit(&mut self, id: &str, parents: &[&str], changes: &[(&str, &str)]) {
        let mut files = parents
            .first()
            .map_or_default(|parent| self.commits[*parent].files.clone());
        for (path, content) in changes {
            files.insert((*path).to_owned(), Node::File(content.as_bytes().to_vec()));
        }
        let parents = parents.iter().map(|parent| (*parent).to_owned()).collect();
        self.commits
            .insert(id.to_owned(), Commit { files, parents });
    }

    pub(crate) fn push_to_main(&mut self, id: &str, changes: &[(&str, &str)]) {
        let parent = self.main_tip.replace(id.to_owned());
        self.add_commit(id, &Vec::from_iter(parent.as_deref()), changes);
    }

    pub(crate) fn get_files_mut(&mut self, commit_id: &str) -> &mut Files {
        &mut self.commits.get_mut(commit_id).unwrap().files
    }

    pub(super) fn get_tree_id(&self, commit_id: &str) -> Option<String> {
        Some(compute_tree_id(&self.commits.get(commit_id)?.files))
    }

    pub(super) fn get_blob(&self, id: &str) -> Option<&Vec<u8>> {
        self.blobs.get(id)
    }

    /// The entries of the tree or commit `id`.
    pub(super) fn list_tree(&mut self, id: &str, is_recursive: bool) -> Option<Vec<Value>> {
        let files = self
            .commits
            .get(id)
            .map(|commit| &commit.files)
            .or(self.trees.get(id))?
            .clone();
        let mut entries = Vec::new();
        let mut subdirectories: BTreeMap<&str, Files> = BTreeMap::new();
        for (path, node) in &files {
            match path.split_once('/') {
                Some((name, rest)) => {
                    subdirectories
                        .entry(name)
                        .or_default()
                        .insert(rest.to_owned(), node.clone());
                }
                None => entries.push(self.describe_node(path, node)),
            }
        }
        for (name, subdirectory) in subdirectories {
            let tree_id = compute_tree_id(&subdirectory);
            self.trees.insert(tree_id.clone(), subdirectory);
            entries.push(json!({ "path": name, "mode": "040000", "type": "tree", "sha": tree_id }));
            if is_recursive {
                for mut entry in self.list_tree(&tree_id, true)? {
                    entry["path"] = json!(format!("{name}/{}", entry["path"].as_str()?));
                    entries.push(entry);
                }
            }
        }
        Some(entries)
    }

    fn describe_node(&mut self, name: &str, node: &Node) -> Value {
        let (mode, content) = match node {
            Node::File(content) => ("100644", &content[..]),
            Node::Link(target) => ("120000", target.as_bytes()),
            Node::Submodule => {
                return json!({ "path": name, "mode": "160000", "type": "commit", "sha": "5".repeat(40) });
            }
        };
        let id = compute_object_id(content);
        self.blobs.insert(id.clone(), content.to_vec());
        json!({ "path": name, "mode": mode, "type": "blob", "sha": id, "size": content.len() })
    }

    /// Returns `None` if the commits have no common history.
    pub(super) fn find_merge_base(&self, left: &str, right: &str) -> Option<String> {
        let left_ancestors = self.list_ancestors(left);
        self.list_ancestors(right)
            .into_iter()
            .find(|id| left_ancestors.contains(id))
    }

    /// Breadth first, starting with `id` itself.
    fn list_ancestors(&self, id: &str) -> Vec<String> {
        let mut ancestors = vec![id.to_owned()];
        let mut index = 0;
        while let Some(ancestor) = ancestors.get(index) {
            ancestors.extend(
                self.commits
                    .get(ancestor)
                    .map_or_default(|commit| commit.parents.clone()),
            );
            index += 1;
        }
        ancestors
    }
}
