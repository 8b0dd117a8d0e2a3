"""A model that answers `enrich`'s prompts by rule."""

import json
import re


def asked(prompt):
    """Return the tools that a prompt lists."""
    lines = prompt.partition("\n<tools>\n")[2].partition("\n</tools>")[0]
    return [json.loads(line) for line in lines.split("\n")]


def answers(prompt):
    """Give each tool the keyword NAMEish, spelt backwards, which no catalog holds."""
    return {
        name: {
            "keywords": [secret_word(name), "Another word"],
            "examples": [f"please {secret_word(name)}"],
            "requests": [f"kindly {name}", f"Please, {secret_word(name)}!"],
        }
        for name in (tool["name"] for tool in asked(prompt))
    }


def secret_word(name):
    return "".join(filter(str.isalnum, f"{name}ish"))[::-1]


class Describer:
    """Replies with `edit(answers)`, and keeps its prompts."""

    def __init__(self, edit=json.dumps):
        self.edit, self.prompts = edit, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.edit(answers(prompt))

    @property
    def batches(self):
        return [[tool["name"] for tool in asked(prompt)] for prompt in self.prompts]


def workflows(prompt):
    """Write the tasks asked for: a tool in focus, after one half the list away."""
    tools = asked(prompt)
    focus = [number for number, tool in enumerate(tools) if tool.get("focus")] or range(len(tools))
    steps = [(tools[at - len(tools) // 2]["name"], tools[at]["name"]) for at in focus]
    count = int(re.search(r"Write (\d+) task", prompt)[1])
    return [{"request": f"task {n}", "steps": steps[n % len(steps)]} for n in range(count)]


class Planner(Describer):
    """Also replies to the workflow prompts, with `plan(workflows)`, and keeps those apart."""

    def __init__(self, plan=lambda found: json.dumps({"workflows": found})):
        super().__init__()
        self.plan, self.workflow_prompts = plan, []

    def __call__(self, prompt):
        if not prompt.startswith("You are writing example workflows"):
            return super().__call__(prompt)
        self.workflow_prompts.append(prompt)
        return self.plan(workflows(prompt))
