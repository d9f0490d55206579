import re
import subprocess
import sys
from pathlib import Path


def text_of(content):
    """With an image, it is a list of parts."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def first_option(prompt):
    if "Proposed answer:" in prompt:
        return ""
    options = re.findall(r"^(\([A-Z]\))|^- (.*)", prompt.rpartition("Confidence: 0.7")[2], re.MULTILINE)
    return f"Answer: {''.join(options[0]) if options else 'A'}\n"


def test_schemathesis_finds_no_server_error_and_no_breach_of_the_schema(start, chat, request):
    # A 503 for an unreadable reply would be right, but would count as a failure. So the model always gives one.
    chat.reply = lambda body: f"{first_option(text_of(body['messages'][0]['content']))}Confidence: 0.9"
    gateway = start(top='default_model = "main"')
    gateway.score(answer="C", threshold=1)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{gateway.base_url}/openapi.json"]
    options = ["--checks", checks, "--seed", "1", "--max-examples", str(request.config.getoption("examples"))]
    options += ["--request-timeout", "600"]  # the first request with passages waits for the checker to load
    result = subprocess.run([*command, *options], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_every_example_of_scoring_works_under_a_configuration_file(gateway):
    operation = gateway.call("/openapi.json")["paths"]["/score"]["post"]
    examples = operation["requestBody"]["content"]["application/json"]["examples"]
    assert len(examples) >= 3
    for example in examples.values():
        gateway.call("/score", example["value"])
