from gate.cli.options import Base, Body, ConfigFile, GateName, Head, JsonFile, MarkdownFile, Seed


def command(
    base: Base,
    head: Head = None,
    body: Body = None,
    config: ConfigFile = None,
    json: JsonFile = None,
    markdown: MarkdownFile = None,
    seed: Seed = None,
    name: GateName = "",
) -> None:
    """Show which tasks a change selects, and why. Runs no trial."""
    from gate.cli.frontend import deliver, job_from
    from gate.pipeline.pull_request import gate_change

    job = job_from(config, body, json, markdown, base=base, head=head, seed=seed, name=name)
    deliver(gate_change(job, plan_only=True).report, json, markdown)
