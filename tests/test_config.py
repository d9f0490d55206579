import pytest

from demur.config import load_config
from demur.core.errors import ConfigError
from demur.policies.mixture import paper_alpha


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"more": "alpha = 1.5"}, "models.main.alpha: it should be less than or equal to 1"),
        ({"more": "alpha = nan"}, "models.main.alpha: it should be a finite"),
        ({"more": "alpha = true"}, "models.main.alpha: give a number"),
        ({"more": "treshold = 0.5"}, "models.main.treshold: unknown field; did you mean 'threshold'"),
        ({"more": "profile.max_token = 5"}, "models.main.profile.max_token: .*'max_tokens'"),
        ({"more": 'surrogate = "lama"'}, "models.main.surrogate: .*'llama'"),
        ({"more": 'api_key = "sk-secret"'}, "models.main.api_key: .*api_key_env"),
        ({"more": 'api_key_env = "sk-secret"'}, "models.main.api_key_env: .*not the secret"),
        ({"more": 'api_key_env = "UNSET_KEY"'}, "models.main.api_key_env: .*UNSET_KEY is not set"),
        ({"more": 'method = "tiebreak"\nalpha = 0.2'}, "models.main: .*remove `alpha`"),
        ({"more": '[models.gpt-4.1]\nprovider = "openai"'}, "needs quotes"),
        ({"more": '[surrogates.b]\nkind = "vllm"'}, "surrogates.b: .*`url` and `model`"),
        ({"more": '[surrogates.b]\nkind = "vllm"\nurl = "localhost:8000"'}, "surrogates.b.url: .*http://"),
        ({"more": "alpha = 0,4"}, "not valid TOML: .*line"),
        ({"provider": "opneai"}, "models.main.provider: .*'openai'"),
        ({"top": 'default_model = "man"'}, "default_model: .*'main'"),
        ({"top": "timeout = 3"}, "timeout: .*'timeout_s'"),
    ],
)
def test_a_mistake_stops_start_up_with_the_key_and_the_fix(start, settings, message):
    with pytest.raises(ConfigError, match=message) as raised:
        start(**settings)
    assert "sk-secret" not in str(raised.value)


def test_variables_override_the_file(configure, monkeypatch):
    monkeypatch.setenv("DEMUR_MODELS__MAIN__ALPHA", "0.7")
    monkeypatch.setenv("DEMUR_TIMEOUT_S", "5")
    config = load_config(configure())
    assert (config.models["main"].alpha, config.models["main"].model, config.timeout_s) == (0.7, "some-model", 5)


def test_a_file_saved_on_windows(configure):
    path = configure()
    clean = load_config(path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_config(path) == clean


@pytest.mark.parametrize(
    ("model", "surrogate", "reading", "alpha"),
    [
        ("gpt-4", "meta-llama/Llama-2-70b-hf", "top", 0.4),
        ("gpt-3.5-turbo", "meta-llama/Llama-2-70b-hf", "top", 0.6),
        ("claude-v1.3", "llama-2-70b", "top", 0.6),
        ("gpt-4", "meta-llama/Llama-2-70b-hf", "answer", None),
        ("gpt-4o", "meta-llama/Llama-2-70b-hf", "top", None),
        ("gpt-4", "meta-llama/Llama-2-70b-chat-hf", "top", None),
    ],
)
def test_the_papers_alpha_needs_the_papers_set_up(model, surrogate, reading, alpha):
    assert paper_alpha(model, surrogate, reading) == alpha


@pytest.mark.parametrize(("more", "alpha"), [("", 0.4), ("alpha = 0", 0)])
def test_a_preset_applies_unless_alpha_is_set(start, monkeypatch, more, alpha):
    monkeypatch.setenv("DEMUR_SURROGATES__LLAMA__MODEL", "meta-llama/Llama-2-70b-hf")
    gateway = start(f'reading = "top"\n{more}', model="gpt-4")
    assert gateway.get("/models").json()["models"][0]["alpha"] == alpha
