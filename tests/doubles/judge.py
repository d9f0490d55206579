"""Replies of a judge, for the chat double."""

import json
import re


def verdict(*parts, confidence=0.97, findings=()):
    """Each part is its verdict and then its quotes, or an object with any other fields too."""
    said = [each if isinstance(each, dict) else {"verdict": each[0], "quotes": list(each[1:])} for each in parts]
    numbered = [{"part": number, "confidence": confidence} | each for number, each in enumerate(said, 1)]
    objections = [{"kind": kind, "message": message} for kind, message in findings]
    return json.dumps({"reasoning": "", "parts": numbered, "findings": objections, "confidence": confidence})


def sure_of_everything(*quotes):
    def reply(body):
        count = len(re.findall(r"(?m)^Part \d+:$", body["messages"][0]["content"]))
        return verdict(*[("supported", *quotes)] * count, confidence=1.0)

    return reply


def after(answer, judgement):
    """For the proxy: the model's answer to the application, and what it says when Demur asks it to judge."""

    def reply(body):
        if "THE ANSWER TO CHECK" not in json.dumps(body["messages"]):
            return answer
        return judgement(body) if callable(judgement) else judgement

    return reply
