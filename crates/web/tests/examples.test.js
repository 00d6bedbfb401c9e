import assert from "node:assert/strict";
import { test } from "node:test";
import { review, rules } from "../lib/node.js";
import { EXAMPLES, example } from "./support.js";

test("every rule that denies has an example that it denies", () => {
  const denying = rules().filter((rule) => rule.level === "deny");
  assert.ok(denying.length > 0);
  for (const { id } of denying) assert.equal(example(id)?.verdict, "deny", `the example of ${id}`);
});

for (const { id, verdict, old, new: next, objects } of EXAMPLES) {
  test(`the example ${id} leads with its rule, and points at a line`, () => {
    const { report, crds } = review(old, next, { objects });
    assert.equal(report.verdict, verdict);
    const [first] = report.crds[0].findings;
    if (verdict === "allow") return assert.equal(crds[0].action, "changed");
    assert.deepEqual([first.rule, first.level], [id, verdict]);
    assert.ok(crds[0].findings[0].old ?? crds[0].findings[0].new);
  });
}
