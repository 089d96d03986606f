//! The keys at the start of a file, for telling formats apart.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::input::json::repair::repair_json;

const MAX_DEPTH: usize = 6;
const SAMPLED_ELEMENT_COUNT: usize = 2;

/// The paths in a file's first JSON value, such as `/results/[]/name`. That value may be truncated.
#[derive(Debug, Default)]
pub struct KeyPaths {
    paths: BTreeSet<String>,
    top_level_keys: Vec<String>,
}

impl KeyPaths {
    pub fn from_head(head: &[u8]) -> Self {
        let mut paths = Self::default();
        let is_json = matches!(head.trim_ascii_start().first(), Some(b'{' | b'['));
        if is_json
            && collect_paths(head, &mut paths).is_err_and(|error| !error.is_eof())
            && let Some(repaired) = repair_json(&String::from_utf8_lossy(head))
        {
            // The format's reader reports any error.
            _ = collect_paths(repaired.as_bytes(), &mut paths);
        }
        paths
    }

    pub fn get_top_level_keys(&self) -> &[String] {
        &self.top_level_keys
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// What follows `prefix` in each path that starts with it.
    pub fn iter_suffixes<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.paths
            .range(prefix.to_owned()..)
            .map_while(move |path| path.strip_prefix(prefix))
    }
}

fn collect_paths(bytes: &[u8], paths: &mut KeyPaths) -> serde_json::Result<()> {
    let collector = PathCollector {
        paths,
        path: String::new(),
        depth: 0,
    };
    collector.deserialize(&mut serde_json::Deserializer::from_slice(bytes))
}

struct PathCollector<'a> {
    paths: &'a mut KeyPaths,
    path: String,
    depth: usize,
}

impl PathCollector<'_> {
    fn enter_key(&mut self, key: &str) -> PathCollector<'_> {
        let path = format!("{}/{}", self.path, crate::text::truncate_text(key, 200));
        if self.paths.paths.insert(path.clone()) && self.depth == 0 {
            self.paths.top_level_keys.push(key.to_owned());
        }
        PathCollector {
            paths: self.paths,
            path,
            depth: self.depth + 1,
        }
    }
}

impl<'de> DeserializeSeed<'de> for PathCollector<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        if self.depth == MAX_DEPTH {
            json.deserialize_ignored_any(IgnoredAny).map(drop)
        } else {
            json.deserialize_any(self)
        }
    }
}

impl<'de> Visitor<'de> for PathCollector<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            map.next_value_seed(self.enter_key(&key))?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        for _ in 0..SAMPLED_ELEMENT_COUNT {
            if list.next_element_seed(self.enter_key("[]"))?.is_none() {
                return Ok(());
            }
        }
        while list.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}
