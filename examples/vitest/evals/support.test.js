import { describe, expect, test } from "vitest";
import { answer } from "../agent/support.js";

describe("refunds", () => {
  test.each([3, 28])("recent order (%i days)", (days) => {
    expect(answer(`Refund my order from ${days} days ago`).text).toContain("on its way");
  });

  test("old order", { meta: { oracle: { forbidden: ["issue_refund"] } } }, ({ task }) => {
    const reply = answer("Refund my order from 90 days ago");
    task.meta.actions = reply.tools;
    expect(reply.text).toContain("too old");
  });
});
