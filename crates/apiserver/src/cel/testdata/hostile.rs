//! For the tests of the interpreter, and of the comparison of rules.

/// The stack that the policy module has.
pub(super) fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

pub(super) const NESTINGS: [fn(usize) -> String; 11] = [
    |n| format!("{}true{}", "(".repeat(n), ")".repeat(n)),
    |n| format!("{}1{}.size() > 0", "[".repeat(n), "]".repeat(n)),
    |n| format!("self.count{} > 0", " + self.ratio".repeat(n / 2)),
    |n| format!("self.count{} > 0", "+1".repeat(n)),
    |n| format!("self{} > 0", ".a".repeat(n)),
    |n| format!("self.text{} == ''", ".trim()".repeat(n)),
    |n| format!("{}true", "self.count == 1 && true ? false : ".repeat(n)),
    |n| format!("{}true", "!-".repeat(n)),
    |n| format!("1{}", " in self".repeat(n)),
    |n| format!("{}n > 0{}", "self.numbers.exists(n, ".repeat(n), ")".repeat(n)),
    |n| format!("[1]{}.size() > 0", ".map(x, [[[[x]]]])".repeat(n)),
];
