// The native method of Truth.java: it spins, asks the kernel for work, and calls back.
#include <jni.h>
#include <sys/random.h>

__attribute__((noinline)) static void spin_in_c(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

JNIEXPORT void JNICALL Java_Truth_throughC(JNIEnv *env, jclass truth)
{
    static char noise[1 << 15];
    spin_in_c();
    if (getrandom(noise, sizeof noise, 0) < 0)
        return;
    (*env)->CallStaticVoidMethod(env, truth, (*env)->GetStaticMethodID(env, truth, "calledFromC", "()V"));
    (*env)->ExceptionCheck(env);
}
