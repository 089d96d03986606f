//! The test names that pytest-repeat generates, in JUnit reports and DeepEval's test runs.
//!
//! With `--count N`, the last parameter of every test is `I-N`, for I from 1 to N.

use foldhash::{HashMap, HashSet};

/// One repeat of a test.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct RepeatedTest {
    /// The test's name in a run without repeats.
    pub(super) base_name: String,
    /// From 1 to `repeat_count`.
    pub(super) repeat_index: u32,
    repeat_count: u32,
}

/// A test's name, and the class or module that contains it.
#[derive(Clone, Copy)]
pub(super) struct ScopedName<'a> {
    pub(super) scope: &'a str,
    pub(super) name: &'a str,
}

impl<'a> ScopedName<'a> {
    fn get_function_key(self) -> (&'a str, &'a str) {
        (self.scope, get_function_name(self.name))
    }
}

/// `name` without its parameters.
pub(super) fn get_function_name(name: &str) -> &str {
    name.split_once('[').map_or(name, |(function, _)| function)
}

/// For each of `tests`, the repeat that it is, if any.
///
/// Ordinary parameters can also end in two numbers. The tests of a function are therefore repeats
/// only if all of them have the same N, and one base name has every index from 1 to N.
pub(super) fn find_repeats(tests: &[ScopedName<'_>]) -> Vec<Option<RepeatedTest>> {
    let mut repeats: Vec<_> = tests.iter().map(|test| parse_repeat(test.name)).collect();
    let mut indexes_by_function: HashMap<_, Vec<usize>> = HashMap::default();
    for (index, test) in tests.iter().enumerate() {
        let indexes = indexes_by_function.entry(test.get_function_key());
        indexes.or_default().push(index);
    }
    for indexes in indexes_by_function.into_values() {
        if !is_repeated_function(indexes.iter().map(|&index| repeats[index].as_ref())) {
            for index in indexes {
                repeats[index] = None;
            }
        }
    }
    repeats
}

fn is_repeated_function<'a>(tests: impl Iterator<Item = Option<&'a RepeatedTest>>) -> bool {
    let mut repeat_count = None;
    let mut indexes_by_name: HashMap<&str, HashSet<u32>> = HashMap::default();
    for test in tests {
        let Some(test) = test else {
            return false;
        };
        if *repeat_count.get_or_insert(test.repeat_count) != test.repeat_count {
            return false;
        }
        let indexes = indexes_by_name.entry(&test.base_name).or_default();
        indexes.insert(test.repeat_index);
    }
    indexes_by_name
        .values()
        .any(|indexes| Some(indexes.len() as u32) == repeat_count)
}

fn parse_repeat(name: &str) -> Option<RepeatedTest> {
    let (function, parameters) = name.strip_suffix(']')?.split_once('[')?;
    let (parameters, repeat_count) = parameters.rsplit_once('-')?;
    let (base_name, repeat_index) = match parameters.rsplit_once('-') {
        Some((parameters, index)) => (format!("{function}[{parameters}]"), index),
        None => (function.to_owned(), parameters),
    };
    let repeat_index: u32 = repeat_index.parse().ok()?;
    let repeat_count: u32 = repeat_count.parse().ok()?;
    if repeat_count < 2 || !(1..=repeat_count).contains(&repeat_index) {
        return None;
    }
    Some(RepeatedTest {
        base_name,
        repeat_index,
        repeat_count,
    })
}

#[cfg(test)]
mod tests {
    use super::{ScopedName, find_repeats};

    fn find_base_names(names: &[&str]) -> Vec<Option<String>> {
        let tests: Vec<_> = names
            .iter()
            .map(|name| ScopedName { scope: "", name })
            .collect();
        let repeats = find_repeats(&tests).into_iter();
        repeats.map(|repeat| Some(repeat?.base_name)).collect()
    }

    #[test]
    fn repeat_suffix_is_removed() {
        let names = ["f[a-b-1-2]", "f[a-b-2-2]", "f[c-1-2]", "g[1-2]", "g[2-2]"];
        let expected = ["f[a-b]", "f[a-b]", "f[c]", "g", "g"];
        assert_eq!(
            find_base_names(&names),
            expected.map(|name| Some(name.to_owned()))
        );
    }

    #[test]
    fn numeric_parameters_are_not_repeats() {
        for names in [
            &["add[1-1]", "add[2-1]", "add[1-2]", "add[2-2]"][..],
            &["add[1-10]", "add[2-10]"],
            &["add[1-2]", "add[2-2]", "add[1-3]"],
        ] {
            assert!(find_base_names(names).iter().all(Option::is_none));
        }
    }
}
