// Spends known times under known callers. Each argument is a scene, and the first is how many milliseconds each
// lasts. It prints what its collectors counted. Tests find lines by their comments.
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CountDownLatch;
import java.util.function.LongUnaryOperator;

public class Truth {
    static volatile long sink;
    static volatile Object kept;
    static long length, end;

    // CPU time, so that a busy machine gives as many samples. A virtual thread has none.
    static long clock() {
        long time = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        return time < 0 ? System.nanoTime() : time;
    }

    static boolean goesOn() {
        return clock() < end;
    }

    static long leaf(long x) {
        return (x * x + 12345) / (x | 3) + x % (x >>> 7 | 5); // in the leaf
    }

    static long middle(long x) {
        return leaf(x) + 1; // calls the leaf
    }

    static void spin(int rounds) {
        long x = sink;
        for (int i = 0; i < rounds; i++)
            x = middle(x) * 0x9e3779b97f4a7c15L; // calls the middle
        sink = x;
    }

    // It is called once, so it is compiled while it runs.
    static void inlined() {
        while (goesOn())
            spin(20000);
    }

    // Tests keep the compilers from this one.
    static void interpreted() {
        long x = 1;
        while (goesOn())
            for (int i = 0; i < 20000; i++)
                x = x * x / (x | 3) + i; // in the interpreter
        sink = x;
    }

    static void lambda() {
        Runnable task = () -> inlined();
        task.run();
    }

    static native void throughC();

    static void calledFromC() {
        spin(20000);
    }

    static void jni() {
        System.loadLibrary("truth");
        while (goesOn())
            throughC();
    }

    static int deep(int levels) {
        if (levels == 0)
            inlined();
        return levels == 0 ? 0 : deep(levels - 1) + 1;
    }

    // Short methods behind a call with many targets spend their time in prologues, epilogues and stubs.
    static void calls() {
        LongUnaryOperator[] all = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7};
        while (goesOn())
            sink = callAll(all);
    }

    static long callAll(LongUnaryOperator[] all) {
        long x = 0;
        for (int i = 0; i < 50000; i++)
            x = all[i & 3].applyAsLong(x);
        return x;
    }

    static class Shape {
        void work(boolean isLast) {
            if (isLast)
                replaceShape();
        }
    }

    static class OtherShape extends Shape {
        @Override
        void work(boolean isLast) {}
    }

    static void replaceShape() {
        try {
            kept = Class.forName("Truth$OtherShape").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
        inlined();
    }

    // Its code counts on Shape having no subclass, and is thrown away while it waits for a call.
    static void outdated(Shape shape, boolean isLast) {
        shape.work(isLast);
    }

    static void deoptimised() {
        Shape shape = new Shape();
        for (int i = 0; i <= 200000; i++)
            outdated(shape, i == 200000);
    }

    static void garbage() {
        while (goesOn()) {
            for (int i = 0; i < 100; i++)
                kept = new long[4000];
            spin(20000);
        }
    }

    static void sleeps() throws InterruptedException {
        Thread.sleep(length / 1000000); // asleep
    }

    // Copies of this class take each other's places in memory, by turns under two names.
    public static class TwinA implements Runnable {
        @Override
        public void run() {
            long x = 1;
            for (int i = 0; i < 400000; i++)
                x = x * x / (x | 3) + i;
            sink = x;
        }
    }

    static Runnable twin(String name) throws IOException, ReflectiveOperationException {
        byte[] code = Truth.class.getResourceAsStream("Truth$TwinA.class").readAllBytes();
        String text = new String(code, StandardCharsets.ISO_8859_1).replace("TwinA", name);
        Class<?> copy =
            MethodHandles.lookup().defineHiddenClass(text.getBytes(StandardCharsets.ISO_8859_1), true).lookupClass();
        return (Runnable) copy.getDeclaredConstructor().newInstance();
    }

    static void callsA() throws Exception {
        twin("TwinA").run();
    }

    static void callsB() throws Exception {
        twin("TwinB").run();
    }

    static void twins() throws Exception {
        for (int i = 0; i < 8; i++) {
            callsA();
            System.gc();
            callsB();
            System.gc();
        }
    }

    static void yields(int levels) {
        if (levels > 0)
            yields(levels - 1);
        else
            for (; goesOn(); Thread.yield())
                spin(20000);
        sink++;
    }

    static void virtual(int levels) throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        Runnable task = () -> {
            end = clock() + length;
            yields(levels);
            done.countDown();
        };
        Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        done.await();
    }

    // Works beside a thread that waits, until its input ends.
    static void attended() {
        Thread reader = new Thread(Truth::reads);
        reader.start();
        spin(1000000);
        System.out.println("ready");
        while (reader.isAlive())
            spin(20000);
    }

    static void reads() {
        try {
            System.in.read();
        } catch (IOException failure) {
            throw new IllegalStateException(failure);
        }
    }

    static void play(String scene) throws Exception {
        end = clock() + length;
        switch (scene) {
            case "inlined" -> inlined();
            case "interpreted" -> interpreted();
            case "lambda" -> lambda();
            case "jni" -> jni();
            case "deep" -> deep(3000);
            case "calls" -> calls();
            case "deoptimised" -> deoptimised();
            case "garbage" -> garbage();
            case "sleeps" -> sleeps();
            case "twins" -> twins();
            case "virtual" -> virtual(20);
            case "attended" -> attended();
            default -> throw new IllegalArgumentException(scene);
        }
    }

    public static void main(String[] arguments) throws Exception {
        length = Long.parseLong(arguments[0]) * 1000000;
        for (int i = 1; i < arguments.length; i++)
            play(arguments[i]);
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans())
            System.out.println(collector.getCollectionCount());
    }
}
