//! Choices drawn from a seed.

use serde_json::Value;

use crate::cases::case::items;

#[derive(Clone)]
pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.u64(..bound as u64) as usize
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn choose<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        self.shuffled(options).pop()
    }

    pub fn pick<T: Default>(&mut self, options: impl IntoIterator<Item = T>) -> T {
        self.choose(options).unwrap_or_default()
    }

    /// An item of a JSON list.
    pub fn one_of(&mut self, list: Value) -> Value {
        self.pick(items(&list).to_vec())
    }

    pub fn shuffled<T>(&mut self, options: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut options = Vec::from_iter(options);
        self.0.shuffle(&mut options);
        options
    }

    /// From one to `most` of the options.
    pub fn some<T>(&mut self, most: usize, options: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut options = self.shuffled(options);
        options.truncate(1 + self.below(most));
        options
    }
}
