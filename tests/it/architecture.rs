//! Checks the imports of `src/` against the layers in the manual, and for cycles at any depth.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

type ModulePath = Vec<String>;

/// The paths that one source file mentions, outside its tests.
#[derive(Default)]
struct SourcePaths {
    used: Vec<ModulePath>,
    /// Those in a `pub use`, which only forwards an item.
    exported: Vec<ModulePath>,
}

fn flatten_use_tree(tree: &syn::UseTree, mut prefix: ModulePath, paths: &mut Vec<ModulePath>) {
    match tree {
        syn::UseTree::Path(path) => {
            prefix.push(path.ident.to_string());
            flatten_use_tree(&path.tree, prefix, paths);
        }
        syn::UseTree::Name(syn::UseName { ident })
        | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
            prefix.push(ident.to_string());
            paths.push(prefix);
        }
        syn::UseTree::Glob(_) => paths.push(prefix),
        syn::UseTree::Group(group) => {
            for item in &group.items {
                flatten_use_tree(item, prefix.clone(), paths);
            }
        }
    }
}

impl Visit<'_> for SourcePaths {
    /// The only inline modules are tests, and a file module has no content here.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let is_private = matches!(item.vis, syn::Visibility::Inherited);
        flatten_use_tree(
            &item.tree,
            Vec::new(),
            if is_private {
                &mut self.used
            } else {
                &mut self.exported
            },
        );
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.push(
                path.segments
                    .iter()
                    .map(|segment| segment.ident.to_string())
                    .collect(),
            );
        }
        visit::visit_path(self, path);
    }
}

struct ModuleTree(BTreeMap<ModulePath, SourcePaths>);

impl ModuleTree {
    fn from_sources<'a>(sources: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut modules = BTreeMap::new();
        for (path, source) in sources {
            let module = path
                .trim_suffix(".rs")
                .split('/')
                .filter(|name| !["mod", "lib"].contains(name))
                .map(str::to_owned)
                .collect();
            let mut paths = SourcePaths::default();
            paths.visit_file(&syn::parse_file(source).unwrap());
            modules.insert(module, paths);
        }
        Self(modules)
    }

    fn from_crate() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut sources = Vec::new();
        for entry in walkdir::WalkDir::new(&root) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs")
                && path != root.join("main.rs")
            {
                let name = path
                    .strip_prefix(&root)
                    .unwrap()
                    .to_string_lossy()
                    .replace('\\', "/");
                sources.push((name, fs::read_to_string(&path).unwrap()));
            }
        }
        Self::from_sources(
            sources
                .iter()
                .map(|(name, source)| (name.as_str(), source.as_str())),
        )
    }

    /// The module that defines what `path` names in `module`. For an external or local item, that is `module`.
    fn resolve_path(&self, module: &ModulePath, path: &[String]) -> ModulePath {
        let mut current = module.clone();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => current.clear(),
                "super" => _ = current.pop(),
                "self" => {}
                _ if self
                    .0
                    .contains_key(&[&current[..], std::slice::from_ref(segment)].concat()) =>
                {
                    current.push(segment.clone())
                }
                _ => {
                    let export = self.0[&current]
                        .exported
                        .iter()
                        .find(|export| index > 0 && export.last() == Some(segment));
                    return match export {
                        Some(export) => self.resolve_path(&current, export),
                        None => current,
                    };
                }
            }
        }
        current
    }

    /// Each dependency as an edge between two children of the modules' closest common ancestor.
    /// The ancestor's own items count as one more child.
    fn list_edges(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let mut edges = BTreeSet::new();
        for (module, paths) in &self.0 {
            for path in &paths.used {
                let target = self.resolve_path(module, path);
                let depth = module
                    .iter()
                    .zip(&target)
                    .take_while(|(first, second)| first == second)
                    .count()
                    + 1;
                if target != *module {
                    edges.insert((
                        module.iter().take(depth).cloned().collect(),
                        target.into_iter().take(depth).collect(),
                    ));
                }
            }
        }
        edges
    }

    /// The edges that are on a cycle or between two cycles.
    fn find_cyclic_edges(&self) -> Vec<String> {
        let mut edges = Vec::from_iter(self.list_edges());
        loop {
            let previous = edges.clone();
            edges.retain(|(from, to)| {
                previous.iter().any(|edge| edge.0 == *to)
                    && previous.iter().any(|edge| edge.1 == *from)
            });
            if edges.len() == previous.len() {
                return edges
                    .iter()
                    .map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::")))
                    .collect();
            }
        }
    }
}

#[test]
fn imports_have_no_cycle_at_any_depth() {
    assert_eq!(ModuleTree::from_crate().find_cyclic_edges(), [""; 0]);
}

#[test]
fn cycle_through_a_nested_module_and_an_export_is_found() {
    let tree = ModuleTree::from_sources([
        ("lib.rs", ""),
        ("a/mod.rs", "pub use first::First;"),
        ("a/first.rs", "use super::second::inner::Second;"),
        ("a/second/mod.rs", ""),
        (
            "a/second/inner.rs",
            "fn build() { crate::a::First::new(); }",
        ),
    ]);
    assert_eq!(
        tree.find_cyclic_edges(),
        ["a::first -> a::second", "a::second -> a::first"]
    );
}

/// The modules in the first column of each row of the table under `heading` in the manual.
fn read_layers(heading: &str) -> Vec<Vec<String>> {
    let page =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/architecture.md"))
            .unwrap();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with(heading))
        .take_while(|line| line.starts_with('|'))
        .skip(2);
    rows.map(|row| {
        row.split('|')
            .nth(1)
            .unwrap()
            .split('`')
            .skip(1)
            .step_by(2)
            .map(str::to_owned)
            .collect()
    })
    .collect()
}

#[test]
fn modules_use_only_lower_layers_and_earlier_stages() {
    let edges = ModuleTree::from_crate().list_edges();
    let mut stages = read_layers("| Under `src/gate/`");
    stages.reverse();
    for (parent, layers) in [
        (&[][..], read_layers("| Under `src/`")),
        (&["gate"][..], stages),
    ] {
        for (from, to) in &edges {
            if let (Some((from, from_parent)), Some((to, to_parent))) =
                (from.split_last(), to.split_last())
                && from_parent == parent
                && to_parent == parent
            {
                let [from_index, to_index] = [from, to].map(|module| {
                    layers
                        .iter()
                        .position(|layer| layer.contains(module))
                        .unwrap_or_else(|| panic!("`{module}` is not in the table"))
                });
                assert!(from_index < to_index, "`{from}` uses `{to}`");
            }
        }
    }
}
