import asyncio

from server_support import SEARCH

from kcmc.app.server.batching import Batcher
from kcmc.loaders.dialogue import Turn
from kcmc.models.search import Search


def answer_together(bot, *jobs):
    async def gather():
        batcher = Batcher(bot)
        replies = (batcher.respond([Turn("user", text)], search) for text, search in jobs)
        return await asyncio.gather(*replies, return_exceptions=True)

    return asyncio.run(gather())


def test_each_request_is_searched_its_own_way(bot):
    whole = bot.conversation().say("Hello").tokens
    replies = answer_together(bot, *(("Hello", Search(max_tokens=n)) for n in (1, 2, 1)))
    assert [reply.tokens for reply in replies] == [whole[:1], whole[:2], whole[:1]]


def test_one_conversations_failure_leaves_the_rest_of_its_batch(bot):
    failed, reply = answer_together(bot, (None, bot.search), (SEARCH, bot.search))
    assert isinstance(failed, Exception)
    assert reply.text == bot.conversation().say(SEARCH).text
