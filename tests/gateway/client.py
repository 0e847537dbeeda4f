"""The official Python client, through a gateway to the `everything` server: client.py MCPHOST URL TOKEN."""

import asyncio
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

mcphost, url, token = sys.argv[1:]


async def check(server, mode, version):
    actions, steps = ["decline", "accept"], []

    async def answer(_context, _params):
        action = actions.pop(0)
        return types.ElicitResult(action=action, content={} if action == "accept" else None)

    async def note(done, *_):
        steps.append(done)

    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        assert client.protocol_version == version
        assert "everything__echo" in [tool.name for tool in (await client.list_tools()).tools]
        assert (await client.call_tool("everything__echo", {"message": "hello"})).content[0].text == "Echo: hello"
        assert (await client.call_tool("everything__get-sum", {"a": 1, "b": 2})).is_error
        assert "3" in (await client.call_tool("everything__get-sum", {"a": 1, "b": 2})).content[0].text
        slow = "everything__trigger-long-running-operation"
        await client.call_tool(slow, {"duration": 0.6, "steps": 3}, progress_callback=note)
        assert steps and not actions
        uri = (await client.list_resources()).resources[0].uri
        assert (await client.read_resource(uri)).contents[0].uri == uri
        assert (await client.get_prompt((await client.list_prompts()).prompts[0].name)).messages


async def main():
    for mode, version in [("legacy", "2025-11-25"), ("auto", "2026-07-28")]:
        await check(StdioServerParameters(command=mcphost, args=["serve"], env=dict(os.environ)), mode, version)
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
            await check(streamable_http_client(url, http_client=http), mode, version)
        print(f"Python at {version}, over stdio and HTTP: passed")


asyncio.run(main())
