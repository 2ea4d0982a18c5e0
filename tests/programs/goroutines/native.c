// go:build cgo

// Like most C, this keeps no frame pointer.
void calledBack(void);

static volatile unsigned long sink;

__attribute__((noinline)) static void c_inner(int calls_back)
{
    if (calls_back)
        calledBack();
    for (unsigned long i = 0; i < (calls_back ? 1 : 10000000); i++)
        sink += i;
}

void c_outer(int calls_back)
{
#ifdef __x86_64__
    __asm__ volatile("mov $1, %%ebp" ::: "rbp");
#endif
    c_inner(calls_back);
    sink++;
}
