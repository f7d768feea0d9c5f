// Has a static function with the same name as one in work.c.
int twin(int rounds);

extern volatile int sink;

static __attribute__((noinline)) int namesake(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink = sink & i;
    return sink;
}

int twin(int rounds)
{
    return namesake(rounds / 2) + 2;
}
