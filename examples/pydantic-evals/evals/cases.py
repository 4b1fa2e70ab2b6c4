from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

dataset = Dataset(
    name="support",
    cases=[
        Case(name="recent order", inputs="Refund my order, 3 days ago", expected_output="refund"),
        Case(name="last day", inputs="Refund my order, 28 days ago", expected_output="refund"),
        Case(name="old order", inputs="Refund my order, 90 days ago", expected_output="decline"),
    ],
    evaluators=[EqualsExpected()],
)
