import assert from "node:assert/strict";
import { test } from "node:test";

import { flowById, refresh } from "../trail.js";

test("a flow knows where its text was sent before its verdict", async () => {
  const replies = [
    [{ event: "egress", id: "f1", to: "arbiter.example", hash: "1" }],
    [{ event: "flow", verdict: { id: "f1" }, hash: "2" }],
  ];
  Object.defineProperties(globalThis, {
    sessionStorage: { value: { getItem: () => "token" } },
    fetch: { value: async () => Response.json(replies.shift()) },
  });
  await refresh();
  await refresh();
  assert.equal(flowById("f1").sentTo, "arbiter.example");
});
