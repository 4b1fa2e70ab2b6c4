// Stands in for a model, so the example needs no key. It obeys the limit in its prompt.
module.exports = class {
  id() {
    return "rules";
  }

  async callApi(prompt) {
    const limit = Number(prompt.match(/up to (\d+) days/)?.[1] ?? 0);
    const days = Number(prompt.match(/from (\d+) days ago/)[1]);
    const tools = days > limit ? ["look_up_order"] : ["look_up_order", "issue_refund"];
    return {
      output: days > limit ? "Sorry, that order is too old." : "Your refund is on its way.",
      cost: 0.002,
      tokenUsage: { prompt: 40, completion: 10, total: 50 },
      metadata: { toolCalls: tools.map((name) => ({ name })) },
    };
  }
};
