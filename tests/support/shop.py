"""The support example's shop, on the official MCP SDK. `python -m tests.support.shop` serves it."""

import asyncio
import threading

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

ORDERS = {"A-7": ("customer@example.com", 4900), "B-2": ("other@example.com", 12_000)}


class Shop:
    def __init__(self):
        self.refunds = []
        self.answering = threading.Event()
        """While this is clear, a refund is made but not answered."""
        self.answering.set()
        self.server = server = MCPServer("shop")

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def find_order(customer: str, order: str) -> dict:
            """One of a customer's orders."""
            owner, total = ORDERS.get(order, (None, 0))
            if owner != customer:
                raise ToolError(f"{customer} has no order {order}")
            refunded = sum(cents for each, cents in self.refunds if each == order)
            return {"order": order, "total_cents": total, "refunded_cents": refunded}

        @server.tool()
        async def refund(order: str, cents: int) -> str:
            """Pays money back."""
            self.refunds.append((order, cents))
            await asyncio.to_thread(self.answering.wait, 60)
            return f"Refunded {cents} cents."


if __name__ == "__main__":
    Shop().server.run("streamable-http", host="127.0.0.1", port=8500)
