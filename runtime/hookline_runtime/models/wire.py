"""One request to one provider: our transcript out, and its answer back."""

import json
import os
import re
from collections.abc import Iterator, Sequence

import httpx2
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model as ProviderModel
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from hookline.core.events import Heard, Said, Usage
from hookline.core.texts import clean_text
from hookline_deployments.config.models import Model
from hookline_deployments.config.prices import cost_of
from hookline_runtime.effects import (
    ModelAnswer,
    ModelFailed,
    ModelMessage,
    ModelOverflowed,
    ModelRequest,
    ModelUnusable,
    RawCall,
    StopReason,
)
from hookline_runtime.models.client import Busy
from hookline_runtime.models.spend import DEFAULT_OUTPUT_TOKENS

# Given no key, the clients would send the provider's own from the environment.
_NO_KEY = "none"
_PASSING_STATUSES = (408, 409, 429)
_UNUSABLE_STATUSES = (401, 404)
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|request_too_large", re.I)


class Connection:
    def __init__(self, model: Model, key: str | None) -> None:
        _hide_provider_variables()
        self.model = model
        self.calls = 0
        """Those under way."""
        self._settings = ModelSettings()
        if model.max_output_tokens:
            self._settings["max_tokens"] = model.max_output_tokens
        self._model: ProviderModel
        if model.provider == "openai":
            from openai import AsyncOpenAI
            from pydantic_ai.models.openai import OpenAIChatModel
            from pydantic_ai.profiles.openai import OpenAIModelProfile
            from pydantic_ai.providers.openai import OpenAIProvider

            openai = AsyncOpenAI(base_url=model.base_url, api_key=key or _NO_KEY, max_retries=0)
            self._model = OpenAIChatModel(
                model.name,
                provider=OpenAIProvider(openai_client=openai),
                # The chat templates of many compatible servers take only one.
                profile=OpenAIModelProfile(openai_chat_supports_multiple_system_messages=False),
            )
            self.close = openai.close
        else:
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            client = AsyncAnthropic(base_url=model.base_url, api_key=key or _NO_KEY, max_retries=0)
            self._model = AnthropicModel(
                model.name, provider=AnthropicProvider(anthropic_client=client)
            )
            self._settings.setdefault("max_tokens", DEFAULT_OUTPUT_TOKENS)
            self.close = client.close

    async def ask(self, request: ModelRequest, output_limit: int | None) -> ModelAnswer:
        parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=name, description=about, parameters_json_schema=schema, strict=False
                )
                for name, about, schema in request.tools
            ],
            instruction_parts=[
                messages.InstructionPart(request.standing_prompt),
                messages.InstructionPart(request.current_prompt, dynamic=True),
            ],
        )
        settings = self._settings.copy()
        if limit := output_limit or request.max_tokens:
            settings["max_tokens"] = limit
        if request.temperature is not None:
            settings["temperature"] = request.temperature
        if request.cache and self.model.provider == "anthropic":
            settings["cache"] = request.cache
        history = list(_history(request.messages))
        try:
            response = await model_request(
                self._model, history, model_settings=settings, model_request_parameters=parameters
            )
            return self._answer(response)
        except exceptions.ContentFilterError:
            return ModelAnswer("", [], "refused", Usage())
        except exceptions.ModelHTTPError as error:
            message = f"the model's server answered {error.status_code}: {error.body}"
            passing = error.status_code in _PASSING_STATUSES or error.status_code >= 500
            is_spent = isinstance(error, exceptions.ModelQuotaExceededError)
            if is_spent or error.status_code in _UNUSABLE_STATUSES:
                raise ModelUnusable(message) from None
            if passing:
                # A proxy that gave up waiting has not stopped the model.
                is_free = error.status_code not in (502, 504)
                raise Busy(message, error.retry_after, is_free=is_free) from None
            if _TOO_LONG.search(message):
                raise ModelOverflowed(message) from None
            raise ModelFailed(message) from None
        except Exception as error:
            # The clients do not check a body's shape, so a garbled one can raise anything.
            message = f"the model's server gave no usable answer: {error}"
            raise Busy(message, is_free=_never_connected(error)) from None

    def _answer(self, response: messages.ModelResponse) -> ModelAnswer:
        calls = [
            RawCall(clean_text(call.tool_call_id), clean_text(call.tool_name), _arguments(call))
            for call in response.tool_calls
        ]
        text = clean_text(response.text or "").strip()
        used = response.usage
        usage = Usage(used.input_tokens, used.output_tokens, cost_of(self.model, used) or 0)
        return ModelAnswer(text, calls, _ending(response), usage)


def _never_connected(error: BaseException | None) -> bool:
    while error and not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        error = error.__cause__
    return error is not None


def _hide_provider_variables() -> None:
    """The clients would send the operator's organisation and custom headers to any `base_url`."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
        if not name.endswith(("_API_KEY", "_BASE_URL")):
            del os.environ[name]


def _arguments(call: messages.ToolCallPart) -> str:
    return call.args if isinstance(call.args, str) else json.dumps(call.args or {})


def _ending(response: messages.ModelResponse) -> StopReason:
    reason = (response.provider_details or {}).get("finish_reason")
    if response.finish_reason == "length":
        return "truncated"
    if response.finish_reason == "content_filter":
        return "refused"
    if response.finish_reason == "error" or reason in ("pause_turn", "schema_enforcement_failed"):
        return "interrupted"
    return "finished"


def _history(transcript: Sequence[ModelMessage]) -> Iterator[messages.ModelMessage]:
    parts: list[messages.ModelRequestPart] = []
    if not transcript or not isinstance(transcript[0], Heard):
        # Providers want a conversation to begin with the user.
        parts.append(
            messages.UserPromptPart("(An event opened this session. No person has written.)")
        )
    for message in transcript:
        if isinstance(message, Heard):
            parts.append(messages.UserPromptPart(_filled(message.text)))
        elif isinstance(message, Said):
            if parts:
                yield messages.ModelRequest(parts)
                parts = []
            said: list[messages.ModelResponsePart] = (
                [messages.TextPart(_filled(message.text))] if message.text else []
            )
            said += (messages.ToolCallPart(_name(c.name), c.args, c.id) for c in message.calls)
            yield messages.ModelResponse(said)
        else:
            parts.append(
                messages.ToolReturnPart(_name(message.name), _filled(message.text), message.id)
            )
    if parts:
        yield messages.ModelRequest(parts)


def _filled(text: str) -> str:
    # Anthropic refuses a text block that is empty, or only white space.
    return text if text.strip() else "(empty)"


def _name(name: str) -> str:
    # A name that the model made up must not get every later request refused.
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"
