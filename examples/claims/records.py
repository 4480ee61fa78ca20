"""A system of record to try the example against. It keeps its claims in memory."""

import uvicorn
from fastapi import FastAPI, HTTPException

POLICIES = {"POL-482913": {"holder": "Marta Okonkwo", "cover": "comprehensive", "excess": 300}}

app = FastAPI()
claims: list[dict[str, object]] = []


@app.get("/policies/{number}")
def get_policy(number: str) -> object:
    if number not in POLICIES:
        raise HTTPException(404, "there is no such policy")
    return POLICIES[number]


@app.post("/claims", status_code=201)
def add_claim(claim: dict[str, object]) -> object:
    claims.append(claim | {"id": f"C-{len(claims) + 1}"})
    return claims[-1]


@app.get("/claims")
def list_claims() -> object:
    return claims


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=8401)
