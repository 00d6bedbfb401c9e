//! Counts objects by what is the matter with them, in memory that does not grow with their number.

use std::collections::BTreeMap;
use std::fmt;

use crd_guard_core::quote;

use crate::cluster::ObjectName;
use crate::output::plural;

const MOST_MATTERS: usize = 50;
const LONGEST_MATTER: usize = 600;
const OTHER_MATTERS: &str = "others";

pub struct Tally {
    most_names: usize,
    matters: BTreeMap<String, Objects>,
    others: Objects,
}

#[derive(Default)]
struct Objects {
    count: u64,
    names: Vec<ObjectName>,
}

impl Tally {
    pub fn new(most_names: usize) -> Self {
        Self { most_names, matters: BTreeMap::new(), others: Objects::default() }
    }

    pub fn add(&mut self, object: &ObjectName, matters: impl IntoIterator<Item = String>) {
        let mut overflows = false;
        for matter in matters {
            if self.matters.len() < MOST_MATTERS || self.matters.contains_key(&matter) {
                self.matters.entry(matter).or_default().add(object, self.most_names);
            } else {
                overflows = true;
            }
        }
        if overflows {
            self.others.add(object, self.most_names);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.matters.is_empty()
    }
}

impl Objects {
    fn add(&mut self, object: &ObjectName, most_names: usize) {
        self.count += 1;
        if self.names.len() < most_names {
            self.names.push(object.clone());
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let matters = self.matters.iter().map(|(matter, objects)| (matter.as_str(), objects));
        for (matter, Objects { count, names }) in matters.chain([(OTHER_MATTERS, &self.others)]) {
            if *count == 0 {
                continue;
            }
            let mut names: Vec<String> = names.iter().map(ToString::to_string).collect();
            names.sort();
            let unnamed = count - names.len() as u64;
            let more = if unnamed > 0 { format!(" and {unnamed} more") } else { String::new() };
            writeln!(f, "  {}", quote::brief(matter, LONGEST_MATTER))?;
            writeln!(f, "    {}: {}{more}", objects(*count), names.join(", "))?;
        }
        Ok(())
    }
}

pub fn objects(count: u64) -> String {
    plural(count, "object")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_what_it_does_not_name() {
        let mut tally = Tally::new(2);
        for name in ["b", "a", "c"] {
            tally.add(&ObjectName::cluster_scoped(name), [".spec.x\ny".to_owned()]);
        }
        assert_eq!(tally.to_string(), "  .spec.x\\ny\n    3 objects: a, b and 1 more\n");
    }

    #[test]
    fn distinct_matters_are_bounded() {
        let mut tally = Tally::new(1);
        for index in 0..MOST_MATTERS + 7 {
            tally.add(&ObjectName::cluster_scoped(&format!("w{index}")), [format!(".labels.key{index}")]);
        }
        assert_eq!(tally.matters.len(), MOST_MATTERS);
        assert!(tally.to_string().ends_with("  others\n    7 objects: w50 and 6 more\n"));
    }
}
