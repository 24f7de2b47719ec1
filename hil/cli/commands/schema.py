import json


def command() -> None:
    """Print the JSON Schema of a scenario file, for editors."""
    from hil.scenario.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
