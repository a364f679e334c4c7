import asyncio

import pytest

from cronfp import async_ticker, dag_ticker


@pytest.fixture(params=["dag_ticker", "async_ticker"])
def any_ticker(request):
    """Either ticker, as a plain iterator."""
    with asyncio.Runner() as runner:

        def awaited(*args, **options):
            pairs = async_ticker(*args, **options)

            async def take_one():
                return await anext(pairs, None)

            return iter(lambda: runner.get_loop().run_until_complete(take_one()), None)

        yield dag_ticker if request.param == "dag_ticker" else awaited
