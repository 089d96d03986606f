//! Reads files and directories as a commit has them.
//!
//! The contents API responds with 404 both for an absent file and for a token without access.
//! Walking the commit's trees distinguishes them: a file is absent only if a complete listing lacks it.

use std::collections::{HashMap, VecDeque};

use octocrab::models::git::GitTreeEntry;
use serde::Deserialize;

use crate::github::client::{ApiClient, ApiError, encode_component};
use crate::text::{format_count, quote_name};

const MAX_LINK_COUNT: u32 = 16;
const MAX_LINK_BYTES: u64 = 4096;
const LINK_MODE: &str = "120000";

/// octocrab's `GitTree` requires `url`, which the API description makes optional.
#[derive(Deserialize)]
struct Listing {
    #[serde(rename = "tree")]
    entries: Vec<GitTreeEntry>,
    #[serde(rename = "truncated")]
    is_truncated: bool,
}

pub(super) struct TreeReader<'a> {
    client: &'a ApiClient,
    /// By the id of a tree or commit.
    listings: HashMap<String, Listing>,
}

impl<'a> TreeReader<'a> {
    pub(super) fn new(client: &'a ApiClient) -> Self {
        Self {
            client,
            listings: HashMap::new(),
        }
    }

    /// Follows symbolic links as a checkout of `commit` would. Returns `None` for an absent file.
    pub(super) fn read_file(
        &mut self,
        commit: &str,
        path: &str,
        max_bytes: u64,
    ) -> Result<Option<Vec<u8>>, ApiError> {
        let mut tree_ids = vec![commit.to_owned()];
        let mut segments: VecDeque<String> = path.split('/').map(str::to_owned).collect();
        let mut link_count = 0;
        while let Some(segment) = segments.pop_front() {
            if segment == ".." {
                tree_ids.pop();
            }
            let Some(tree_id) = tree_ids.last() else {
                return Err(make_content_error(
                    "it is a link that leads out of the repository",
                ));
            };
            if matches!(segment.as_str(), "" | "." | "..") {
                continue;
            }
            let Some(entry) = self.find_child(tree_id, &segment)? else {
                return Ok(None);
            };
            match entry.r#type.as_str() {
                "tree" => tree_ids.push(entry.sha),
                "blob" if entry.mode == LINK_MODE => {
                    link_count += 1;
                    let target =
                        String::from_utf8_lossy_owned(self.read_blob(&entry, MAX_LINK_BYTES)?);
                    if link_count > MAX_LINK_COUNT || target.starts_with('/') {
                        return Err(make_content_error(
                            "it is a link that leads to no file of the repository",
                        ));
                    }
                    for target_segment in target.rsplit('/') {
                        segments.push_front(target_segment.to_owned());
                    }
                }
                "blob" if segments.is_empty() => {
                    return self.read_blob(&entry, max_bytes).map(Some);
                }
                "blob" => return Ok(None),
                _ => {
                    let message = format!("it is in the submodule {}", quote_name(&segment));
                    return Err(ApiError::InvalidContent(message));
                }
            }
        }
        Err(make_content_error("it is a directory"))
    }

    /// Finds the entry at the non-empty `path` without following links. A link or submodule above
    /// `path` is returned in its place, since it determines what a checkout has there.
    pub(super) fn find_entry(
        &mut self,
        commit: &str,
        path: &str,
    ) -> Result<Option<GitTreeEntry>, ApiError> {
        let Some((segment, rest)) = path.split_once('/') else {
            return self.find_child(commit, path);
        };
        match self.find_child(commit, segment)? {
            Some(entry) if entry.r#type == "tree" => self.find_entry(&entry.sha, rest),
            entry => Ok(entry),
        }
    }

    /// Lists every file, link and submodule under `tree_id`, with paths relative to it.
    pub(super) fn list_files(&self, tree_id: &str) -> Result<Vec<GitTreeEntry>, ApiError> {
        let mut listing: Listing = self.client.get_json(&format!(
            "git/trees/{}?recursive=1",
            encode_component(tree_id)
        ))?;
        if listing.is_truncated {
            return Err(make_content_error(
                "the directory has more files than GitHub lists",
            ));
        }
        listing.entries.retain(|entry| entry.r#type != "tree");
        Ok(listing.entries)
    }

    fn find_child(&mut self, tree_id: &str, name: &str) -> Result<Option<GitTreeEntry>, ApiError> {
        if !self.listings.contains_key(tree_id) {
            let listing = self
                .client
                .get_json(&format!("git/trees/{}", encode_component(tree_id)))?;
            self.listings.insert(tree_id.to_owned(), listing);
        }
        let listing = &self.listings[tree_id];
        if let Some(entry) = listing.entries.iter().find(|entry| entry.path == name) {
            return Ok(Some(entry.clone()));
        }
        if listing.is_truncated {
            return Err(make_content_error(
                "its directory has more files than GitHub lists",
            ));
        }
        // On macOS and Windows, a job opens the file under a name that differs in case.
        let lowercase_name = name.to_lowercase();
        let mut entries = listing.entries.iter();
        Ok(entries
            .find(|entry| entry.path.to_lowercase() == lowercase_name)
            .cloned())
    }

    fn read_blob(&self, entry: &GitTreeEntry, max_bytes: u64) -> Result<Vec<u8>, ApiError> {
        if entry.size.is_some_and(|size| size as u64 > max_bytes) {
            let message = format!("it is larger than {}", format_count(max_bytes, "byte"));
            return Err(ApiError::InvalidContent(message));
        }
        let bytes = self
            .client
            .get_bytes(&format!("git/blobs/{}", encode_component(&entry.sha)))?;
        // A truncated policy can still parse, and is then a weaker one.
        if let Some(expected_size) = entry.size
            && expected_size != bytes.len()
        {
            return Err(ApiError::Protocol(format!(
                "incomplete blob for {}: expected {expected_size} bytes, received {}",
                quote_name(&entry.path),
                bytes.len()
            )));
        }
        Ok(bytes)
    }
}

fn make_content_error(message: &str) -> ApiError {
    ApiError::InvalidContent(message.to_owned())
}
