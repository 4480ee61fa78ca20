"""What a model costs and how much it can read: as hookline.yaml says, or else as is known."""

from functools import lru_cache
from typing import Any

from hookline_deployments.config.models import Model

DEFAULT_WINDOW = 128_000


def cost_of(model: Model, usage: Any) -> float | None:
    """In USD, for a provider's count of tokens. None when no price is known."""
    if price := model.price:
        return float(usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
    known = _known(model, usage)
    return None if known is None else float(known.total_price)


def highest_cost(model: Model, input_tokens: int, output_tokens: int, cache: str | None) -> float:
    """As if all the input were written to the cache, which is its dearest use."""
    import genai_prices

    counts = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    cached = counts | {"cache_write_tokens": input_tokens}
    if cache == "1h":
        cached["cache_write_1h_tokens"] = input_tokens
    return max(cost_of(model, genai_prices.Usage(**each)) or 0 for each in (counts, cached))


def has_price(model: Model) -> bool:
    return bool(model.price or _listing(model))


def window_of(model: Model) -> int:
    return model.context_window or getattr(_listing(model), "context_window", 0) or DEFAULT_WINDOW


@lru_cache(256)
def _listing(model: Model) -> Any:
    import genai_prices

    known = _known(model, genai_prices.Usage(input_tokens=1))
    return known and known.model


def _known(model: Model, usage: Any) -> Any:
    import genai_prices

    try:
        return genai_prices.calc_price(usage, model.name, provider_id=model.provider)
    except (LookupError, ValueError):
        return None
