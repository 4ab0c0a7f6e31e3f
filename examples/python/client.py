"""This calls Cordon: it starts the workflow `measure`, and prints its output."""

import asyncio
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

URL = os.environ.get("CORDON_SERVER", "http://127.0.0.1:7878")
HEADERS = {"Authorization": f"Bearer {os.environ['CORDON_TOKEN']}"}


async def main(text: str) -> int:
    async with (
        httpx2.AsyncClient(headers=HEADERS, timeout=60) as http,
        Client(streamable_http_client(f"{URL}/mcp", http_client=http)) as cordon,
    ):
        result = await cordon.call_tool("measure", {"text": text})
        # A run that is long, or that waits for a person, outlasts its call.
        while not result.is_error and result.structured_content["status"] != "succeeded":
            result = await cordon.call_tool("_get_run", {"run": result.structured_content["id"]})
    print(result.content[0].text)
    return int(result.is_error)


sys.exit(asyncio.run(main(" ".join(sys.argv[1:]))))
