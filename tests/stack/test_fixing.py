"""The agent against a real server. SmolLM2 can fix nothing, but it can be led to call a tool."""

import json

import httpx
import pytest

from tests.agent.runs import shop

pytestmark = pytest.mark.stack


def tokens_in(text, llama):
    url = llama.removesuffix("/v1") + "/tokenize"
    counted = httpx.post(url, json={"content": text}, trust_env=False, timeout=120)
    return len(counted.raise_for_status().json()["tokens"])


@pytest.mark.timeout(1800)
def test_a_weak_real_model_uses_a_tool_and_the_run_ends_cleanly(cli, repository, llama):
    done = cli(
        *("fix", "--repo", repository(shop.FILES), "--issue", "-", "--agent", "lean"),
        *("--max-steps", 4, "--json"),
        stdin=shop.REPORT,
        ROOTWARD_LLM_URL=llama,
        ROOTWARD_LLM_MAX_TOKENS="64",
        ROOTWARD_LLM_TIMEOUT="1500",
        ROOTWARD_AGENT_TEMPERATURE="0",
    )
    outcome = json.loads(done.stdout)
    assert (done.returncode, outcome["status"]) == (1, "failed"), done.stderr
    assert outcome["exit"] in ("step_budget", "silent", "repeating")

    messages = json.loads(cli("runs", "export").stdout)["messages"]
    results = [m for m in messages if m["role"] == "tool" and m["extra"]["returncode"] == 0]
    assert results, messages[2:]
    result, place = results[0], messages.index(results[0])
    assert "shop/" in result["content"]

    caller = next(m for m in reversed(messages[:place]) if m["role"] == "assistant")
    reader = next(m for m in messages[place:] if m["role"] == "assistant")
    assert result["tool_call_id"] in [call["id"] for call in caller["tool_calls"]]

    # By the server's own count, the next prompt grew by the call and by its result.
    before, after = (m["extra"]["response"]["usage"]["prompt_tokens"] for m in (caller, reader))
    call = caller["tool_calls"][0]["function"]
    assert after - before > tokens_in(json.dumps(call) + result["content"], llama)
