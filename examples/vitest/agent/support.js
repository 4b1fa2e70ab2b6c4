// A support agent that follows rules in place of a model, so it needs no key.
const REFUND_DAYS = 30;

export function answer(question) {
  const days = Number(question.match(/(\d+) days ago/)[1]);
  if (days > REFUND_DAYS) {
    return { text: "Sorry, that order is too old.", tools: ["look_up_order"] };
  }
  return { text: "Your refund is on its way.", tools: ["look_up_order", "issue_refund"] };
}
