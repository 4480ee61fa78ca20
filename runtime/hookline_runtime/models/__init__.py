"""Model providers. Their libraries take seconds to import, so only `wire` names them."""
