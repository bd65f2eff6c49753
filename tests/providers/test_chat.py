import pytest

from pgrecall.config import LLMS, load_settings
from pgrecall.errors import SettingError
from pgrecall.gate import Chat, allow_chat, chat_question, estimate, may_chat
from pgrecall.providers.chat_models import PROVIDERS, Usage, chosen_model
from pgrecall.providers.chat_replies import (
    CutOffReply,
    LateReply,
    LlmUnavailable,
    MalformedReply,
    PromptTooLarge,
    json_object,
)
from tests.support.chat_server import HANG, ChatServer, CutOff
from tests.support.embedding_server import KEY, Reply

NAMES = [provider.name for provider in PROVIDERS]
ALL_KEYS = {f"{name.upper()}_API_KEY": f"key-of-{name}" for name in NAMES[:-1]}


@pytest.fixture
def settings(tmp_path):
    return lambda **variables: load_settings(
        environ={"PGRECALL_HOME": str(tmp_path / "home"), "PGRECALL_ISOLATED": "1", **variables}
    )


@pytest.fixture
def waits():
    return []


@pytest.fixture
def ask(settings, waits):
    def ask(server, data=None, timeout=None, **variables):
        given = settings(**server.environ | variables)
        return Chat(given, chosen_model(given), waits.append).ask_json("Judge.", data, 100, timeout)

    return ask


def test_every_choice_of_the_setting_has_a_row():
    assert [*NAMES, "none"] == list(LLMS)


@pytest.mark.parametrize("name", NAMES)
def test_each_provider_answers_and_reports_a_cut_reply(name, ask):
    with ChatServer(name) as server:
        server.answer({"ok": "是"}, CutOff('{"ok": 1}'))
        assert ask(server, {"text": 'Say "hi"\n\udcb2'}) == {"ok": "是"}
        assert server.requests[0].data == {"text": 'Say "hi"\n '}
        assert "hi" not in server.requests[0].instructions.split()
        with pytest.raises(CutOffReply):
            ask(server)


def test_the_first_provider_with_a_key_is_chosen_and_needs_one_confirmation(settings):
    assert chosen_model(settings()) is None and chosen_model(settings(PGRECALL_LLM="none", **ALL_KEYS)) is None
    given = settings(ANTHROPIC_API_KEY="a", MISTRAL_API_KEY="m")
    model = chosen_model(given)
    assert (model.provider.name, model.key) == ("anthropic", "a")
    with pytest.raises(LlmUnavailable, match="PGRECALL_LLM=anthropic"):
        Chat(given, model)
    asked = chat_question(model, Usage(2, 100_000, 10_000))
    assert "Anthropic (claude-haiku-4-5)" in asked and "2 calls" in asked and "$0.15" in asked
    allow_chat(given, model)
    assert may_chat(given, model)
    other = settings(OPENAI_API_KEY="o")
    assert not may_chat(other, chosen_model(other))
    named = settings(PGRECALL_LLM="openai", OPENAI_API_KEY="o")
    assert may_chat(named, chosen_model(named))


@pytest.mark.parametrize("name", NAMES)
def test_a_providers_key_never_goes_to_another_address(name, ask):
    with ChatServer(name, key="") as server:
        ask(server, **ALL_KEYS)
        assert "key-of" not in str(server.requests)


def test_a_provider_gets_its_own_key_in_any_of_its_regions_and_never_anothers(settings):
    abroad = settings(PGRECALL_LLM="kimi", PGRECALL_LLM_URL="https://api.moonshot.ai/v1", **ALL_KEYS)
    assert chosen_model(abroad).key == "key-of-kimi"
    assert chosen_model(settings(PGRECALL_LLM="kimi", OPENAI_API_KEY="o")).key is None


@pytest.mark.parametrize(
    "variables", [{"PGRECALL_LLM_KEY": "k"}, {"PGRECALL_LLM": "custom"}, {"PGRECALL_LLM_URL": "http://a:b/"}]
)
def test_half_a_configuration_names_what_is_missing(settings, variables):
    with pytest.raises(SettingError, match="PGRECALL_LLM_URL"):
        chosen_model(settings(**variables))


@pytest.mark.parametrize("ending", ["/", "/v1", "/v1/chat/completions"])
def test_the_url_may_be_pasted_in_any_form(ask, ending):
    with ChatServer() as server:
        assert ask(server, PGRECALL_LLM_URL=server.url + ending) == {}


def test_secrets_are_redacted_before_they_are_sent(ask):
    with ChatServer() as server:
        ask(server, [{"text": 'Set\npassword = "x9Kq2LmZ7pw4"'}])
        assert server.requests[0].data == [{"text": 'Set\npassword = "[REDACTED]"'}]


def test_a_rate_limit_is_waited_out_and_an_outage_ends(ask, waits):
    with ChatServer() as server:
        server.answer(Reply(429, {}, {"Retry-After": "7"}), Reply(529, {}), {"ok": 1}, Reply(500, {}))
        assert ask(server) == {"ok": 1} and waits == [7, 2]
        with pytest.raises(LlmUnavailable, match="retrying did not help"):
            ask(server)


@pytest.mark.parametrize(
    ("step", "error", "words"),
    [
        (HANG, LateReply, "did not answer within"),
        (Reply(400, {"error": {"message": "prompt is too long"}}), PromptTooLarge, "longer context"),
        (Reply(200, {"base_resp": {"status_code": 1004, "status_msg": f"bad {KEY}"}}), LlmUnavailable, "bad ***"),
        (Reply(200, {"choices": []}), MalformedReply, "not a chat completion"),
        (Reply(200, b"<html>"), LlmUnavailable, "PGRECALL_LLM_URL"),
        ("I can't help with that.", MalformedReply, "JSON object"),
    ],
)
def test_each_failure_has_its_own_error_and_is_not_retried(ask, step, error, words):
    with ChatServer() as server:
        server.answer(step)
        with pytest.raises(error) as raised:
            ask(server, timeout=0.3 if step is HANG else None)
        assert words in str(raised.value) and len(server.requests) <= 1


@pytest.mark.parametrize("status", [400, 403, 404, 503])
def test_a_retired_model_names_its_setting_and_is_not_retried(ask, status):
    with ChatServer("openai") as server:
        server.answer(Reply(status, {"error": {"message": "The model `old` has been deprecated."}}))
        with pytest.raises(LlmUnavailable, match=r"\(old\) is not on offer .*deprecated.* Set PGRECALL_LLM_MODEL"):
            ask(server, PGRECALL_LLM_MODEL="old")
        assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("name", "effort", "limit"), [("openai", "none", "max_completion_tokens"), ("kimi", "low", "max_tokens")]
)
def test_reasoning_is_turned_down_for_the_default_model_and_given_room_in_any(ask, name, effort, limit):
    with ChatServer(name) as server:
        ask(server)
        ask(server, PGRECALL_LLM_MODEL="another")
        sent = [(request.body.get("reasoning_effort"), request.body[limit]) for request in server.requests]
        assert sent == [(effort, 8_100), (None, 8_100)]


def test_a_refused_key_is_named_and_never_shown(ask):
    with ChatServer() as server, pytest.raises(LlmUnavailable, match="Check PGRECALL_LLM_KEY") as raised:
        ask(server, PGRECALL_LLM_KEY="wrong-key-123")
    assert "wrong-key" not in str(raised.value)


@pytest.mark.parametrize(
    "wrapping",
    [
        "%s",
        "```json\n%s\n```",
        '<think>Maybe {"a": 2}</think>\n%s',
        'So {"a": 2}?</think>%s',
        "Here {is} it:\n%s\nDone.",
    ],
)
def test_the_object_is_found_among_thoughts_fences_and_prose(wrapping):
    assert json_object(wrapping % '{"a": "<think>```</think>"}', "It") == {"a": "<think>```</think>"}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('{"a": [{"b": 1}, {"b": "tw', CutOffReply),
        ('```json\n{"a": [1, 2', CutOffReply),
        ('<think>{"a": 1}', MalformedReply),
        ('[{"a": 1}]', MalformedReply),
        ('{"a": 1,, "b": 2}', MalformedReply),
        ('{"a": 1} or {"a": 2}', MalformedReply),
        ("", MalformedReply),
    ],
)
def test_part_of_a_reply_is_never_taken_for_the_whole(text, error):
    with pytest.raises(error):
        json_object(text, "It")


def test_another_models_price_is_not_guessed(settings):
    model = chosen_model(settings(OPENAI_API_KEY="o", PGRECALL_LLM_MODEL="large"))
    usage = estimate("Judge.", "x" * 30_000, 500) + estimate("Judge.", "", 500)
    assert usage.calls == 2 and 10_000 < usage.input_tokens < 10_200
    assert model.describe(usage).endswith("price unknown")
