"""English that asks for no tool."""

# Greetings, thanks and farewells, as a verbose pattern over lower-case words and single spaces.
PATTERN = r"""
      (?:hi|hello|hey|hiya|howdy|greetings)(?:\ (?:there|again|all|everyone))?
    | good\ (?:morning|afternoon|evening|night|day)
    | how(?:\ are|\ re|\ have)\ (?:you|things)(?:\ (?:doing|been))?(?:\ today)?
    | how(?:\ is|\ s)\ (?:it\ going|your\ day|everything)
    | what(?:\ is|\ s)\ up | who\ are\ you | what\ can\ you\ do | nice\ to\ meet\ you
    | (?:(?:no|many)\ )?(?:thanks|thank\ you|thx|cheers)
      (?:\ (?:a\ lot|so\ much|very\ much|again))?(?:\ for\ (?:the|your)\ help)?
    | that(?:\ is|\ s|\ was|\ will\ be)\ (?:all|it|great|perfect)(?:\ for\ (?:now|today))?
    | bye|goodbye|see\ you(?:\ later)?|have\ a\ (?:good|great|nice)\ (?:day|one|weekend)
"""

# Alone, these may approve what was proposed; beside a greeting or thanks they are only polite.
FILLERS = frozenset({"and", "oh", "well", "great", "perfect", "cool", "nice", "awesome"})

# Remarks on varied subjects. Their similarity to a catalog shows how much similarity is chance.
SAMPLES = (
    "hello there, how are you doing today?",
    "thanks a lot, that was very kind of you",
    "my grandmother used to grow tomatoes on the balcony",
    "why do cats purr when they are asleep?",
    "the second act of the opera dragged on a bit",
    "I can never remember how to tie a bowline",
    "is it rude to leave a wedding early?",
    "what a lovely shade of green that is",
    "who would win, a bear or a walrus?",
    "the kettle has started making an odd noise",
    "explain what Plato meant by the cave",
    "sorry, I was thinking about something else",
    "my knees ache after climbing all those stairs",
    "could you hum the tune for me?",
    "they say the old lighthouse is haunted",
    "how long should bread dough be left to rise?",
    "I wonder whether fish ever get thirsty",
    "we argued about it all through dinner",
    "help me think of a rhyme for orange",
    "the glaciers carved this valley long ago",
    "hmm, I am not sure what I want yet",
    "teach me to juggle three balls",
    "qwerty uiop lorem ipsum dolor",
    "good night and see you around",
)
