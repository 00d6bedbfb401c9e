//! Which files of a crate import from which, and the cycles among them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ItemMod, ItemUse, Meta, UseTree};

/// The segments of a path such as `super::node::Node`. A module is named by its segments from the crate's root.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// Where the files of its child modules are.
    folder: PathBuf,
    paths: Vec<Segments>,
    /// What each name that `use` brings in stands for.
    imported: BTreeMap<String, Segments>,
}

#[derive(Default)]
struct Crate {
    modules: BTreeMap<Segments, Module>,
    current: Segments,
}

/// Each group of files that import each other, as one `FILE -> FILE (PATH)` line for each import within the group.
pub fn cycles(root: &Path) -> Vec<Vec<String>> {
    let folder = root.parent().unwrap();
    let mut parsed = Crate::default();
    parsed.modules.insert(Vec::new(), Module { file: root.into(), folder: folder.into(), ..Module::default() });
    parsed.read(root);

    let mut imports = BTreeMap::<&Path, BTreeMap<&Path, String>>::new();
    for (name, module) in &parsed.modules {
        for path in &module.paths {
            let target = parsed.resolve(name, path).map(|target| &parsed.modules[&target].file);
            if let Some(target) = target.filter(|target| **target != module.file) {
                imports.entry(&module.file).or_default().entry(target).or_insert_with(|| path.join("::"));
            }
        }
    }
    let reached: BTreeMap<_, _> = imports.keys().map(|&file| (file, reachable(&imports, file))).collect();
    let short = |file: &Path| file.strip_prefix(folder).unwrap().display().to_string();
    // Files that lie on one cycle reach the same files.
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for (from, targets) in &imports {
        for (to, path) in targets.iter().filter(|(to, _)| reached.get(*to).is_some_and(|files| files.contains(from))) {
            groups.entry(&reached[from]).or_default().push(format!("{} -> {} ({path})", short(from), short(to)));
        }
    }
    groups.into_values().collect()
}

fn reachable<'f>(imports: &BTreeMap<&'f Path, BTreeMap<&'f Path, String>>, start: &'f Path) -> BTreeSet<&'f Path> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(file) = pending.pop() {
        pending.extend(imports.get(file).into_iter().flat_map(BTreeMap::keys).filter(|next| seen.insert(**next)));
    }
    seen
}

fn child(module: &[String], name: &str) -> Segments {
    [module, &[name.to_owned()]].concat()
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let is_test = |meta: &Meta| matches!(meta, Meta::List(list) if list.tokens.to_string() == "test");
    attributes.iter().any(|attribute| attribute.path().is_ident("cfg") && is_test(&attribute.meta))
}

impl Crate {
    fn read(&mut self, file: &Path) {
        let source = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.visit_file(&syn::parse_file(&source).unwrap_or_else(|error| panic!("{}: {error}", file.display())));
    }

    fn module(&mut self) -> &mut Module {
        self.modules.get_mut(&self.current).unwrap()
    }

    /// The last module that `path` names. Re-exports are not followed: to use one is to import from its file.
    fn resolve(&self, from: &Segments, path: &[String]) -> Option<Segments> {
        let (first, rest) = path.split_first()?;
        let path = self.modules[from].imported.get(first).map_or(path.to_vec(), |full| [full, rest].concat());
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                name if self.modules.contains_key(&child(&module, name)) => module.push(name.into()),
                _ if index == 0 => return None,
                _ => break,
            }
        }
        Some(module)
    }

    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(path) => return self.add_use(&child(prefix, &path.ident.to_string()), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(prefix, tree)),
            UseTree::Glob(_) => return self.module().paths.push(child(prefix, "*")),
            UseTree::Name(name) => (name.ident.to_string(), None),
            UseTree::Rename(rename) => (rename.ident.to_string(), Some(rename.rename.to_string())),
        };
        let path = if name == "self" { prefix.to_vec() } else { child(prefix, &name) };
        self.module().imported.insert(alias.unwrap_or_else(|| path.last().unwrap().clone()), path.clone());
        self.module().paths.push(path);
    }

    /// A single name is a local one, or else is counted at its `use`.
    fn add_path(&mut self, path: Segments) {
        if path.len() > 1 {
            self.module().paths.push(path);
        }
    }

    /// syn leaves a macro's arguments as tokens.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
                TokenTree::Ident(name) => self.add_path(std::mem::replace(&mut path, vec![name.to_string()])),
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                _ => {}
            }
            colons = 0;
        }
        self.add_path(path);
    }
}

impl Visit<'_> for Crate {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        if is_for_tests(&item.attrs) {
            return;
        }
        let name = item.ident.to_string();
        let folder = self.module().folder.join(&name);
        let file = match item.content {
            Some(_) => self.module().file.clone(),
            None if folder.join("mod.rs").exists() => folder.join("mod.rs"),
            None => folder.with_extension("rs"),
        };
        self.current.push(name);
        self.modules.insert(self.current.clone(), Module { file: file.clone(), folder, ..Module::default() });
        match item.content {
            Some(_) => visit::visit_item_mod(self, item),
            None => self.read(&file),
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.add_use(&[], &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_path(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }

    /// `pub(in crate::x)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
