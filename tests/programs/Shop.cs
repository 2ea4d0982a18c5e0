// A .NET program whose stacks and events are known. Its first argument says what it does.
using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

[EventSource(Name = "Shop")]
class Log : EventSource
{
    public static readonly Log It = new();

    public static class Keywords
    {
        public const EventKeywords Orders = (EventKeywords)1, Chatter = (EventKeywords)2;
    }

    [Event(1, Keywords = Keywords.Orders)]
    public void Order(string item, int count, long before) => WriteEvent(1, item, count, before);
    [Event(2, Keywords = Keywords.Orders)]
    public void CheckoutStart(string customer) => WriteEvent(2, customer);
    [Event(3, Keywords = Keywords.Orders)]
    public void CheckoutStop() => WriteEvent(3);
    [Event(4, Keywords = Keywords.Chatter)]
    public void Chat(string text) => WriteEvent(4, text);
    [Event(5, Keywords = Keywords.Orders, Level = EventLevel.Verbose)]
    public void Detail() => WriteEvent(5);
}

// With the names, ids and fields of BenchmarkDotNet's own.
[EventSource(Name = "BenchmarkDotNet.EngineEventSource")]
class Engine : EventSource
{
    [Event(1)] public void BenchmarkStart(string benchmarkName) => WriteEvent(1, benchmarkName);
    [Event(2)] public void BenchmarkStop(string benchmarkName) => WriteEvent(2, benchmarkName);
    [Event(13)] public void WorkloadWarmupStart(long totalOperations) => WriteEvent(13, totalOperations);
    [Event(14)] public void WorkloadWarmupStop(long totalOperations) => WriteEvent(14, totalOperations);
    [Event(15)] public void WorkloadActualStart(long totalOperations) => WriteEvent(15, totalOperations);
    [Event(16)] public void WorkloadActualStop(long totalOperations) => WriteEvent(16, totalOperations);
}

class Shelf<T>
{
    public class Row
    {
        [MethodImpl(Program.Apart)] public static long Count() => Program.Outer() + 1;
    }
}

interface IPriced { int Price(); }
class Tea : IPriced { public int Price() => 1; }
class Cake : IPriced { public int Price() => 2; }

static class Program
{
    public const MethodImplOptions Apart = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    static long sink;

    // These two have no frame pointer, so a walk that follows that alone passes over them.
    [MethodImpl(Apart)] static long Leaf(long x) => x / (sink | 3) / (sink | 5) + x;
    [MethodImpl(Apart)] static long Middle(long x) => Leaf(x) + 1;

    [MethodImpl(Apart)]
    public static long Outer()
    {
        long sum = 0;
        for (int i = 0; i < 5_000_000; i++)
            sum = Middle(sum);
        return sum;
    }

    [DllImport("libc")]
    static extern unsafe void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> compare);
    [UnmanagedCallersOnly] static unsafe int Compare(int* a, int* b) => (int)(Outer() & 1);

    [MethodImpl(Apart)]
    static unsafe void ThroughNativeCode()
    {
        int* items = stackalloc int[2];
        qsort(items, 2, sizeof(int), &Compare);
    }

    [MethodImpl(Apart)] static void ThroughPrecompiledCode() => sink += new Lazy<object>(() => Outer()).Value.GetHashCode() & 1;

    [MethodImpl(Apart)]
    static void ThroughDynamicCode()
    {
        var method = new DynamicMethod("Emitted", typeof(long), null);
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Program).GetMethod("Outer"));
        code.Emit(OpCodes.Ldc_I8, 1L);
        code.Emit(OpCodes.Add);
        code.Emit(OpCodes.Ret);
        sink += method.CreateDelegate<Func<long>>()() & 1;
    }

    [MethodImpl(Apart)]
    static void Throw(int times)
    {
        for (int i = 0; i < times; i++)
            try { throw new InvalidOperationException("sold out"); }
            catch (InvalidOperationException) { sink += i == 0 ? Outer() & 1 : 0; }
    }

    [MethodImpl(Apart)]
    static void Dispatch(params IPriced[] items)
    {
        for (int i = 0; i < 10_000_000; i++)
            sink += items[i & 1].Price() >> 2;
    }

    static void Contend()
    {
        object gate = new();
        var rival = new Thread(() => { lock (gate) sink++; });
        lock (gate)
        {
            long before = Monitor.LockContentionCount;
            rival.Start();
            while (Monitor.LockContentionCount == before || rival.ThreadState != System.Threading.ThreadState.WaitSleepJoin)
                Thread.Sleep(1);
        }
        rival.Join();
    }

    // Of these two, the one that starts first stops first, and each on another thread.
    static async Task Overlap()
    {
        static async Task Serve(string customer, Task go)
        {
            Log.It.CheckoutStart(customer);
            await go;
            Log.It.CheckoutStop();
        }
        TaskCompletionSource one = new(), two = new();
        Task first = Serve("first", one.Task), second = Serve("second", two.Task);
        await Task.Run(one.SetResult);
        await first;
        await Task.Run(two.SetResult);
        await second;
    }

    static void AwaitListener(EventSource source)
    {
        while (!source.IsEnabled())
            Thread.Sleep(1);
    }

    static void Everything()
    {
        AwaitListener(Log.It);
        int collections = GC.CollectionCount(0);
        Log.It.CheckoutStart("Zoë");
        sink += Shelf<int>.Row.Count() & 1;
        Log.It.CheckoutStop();
        ThroughNativeCode();
        ThroughPrecompiledCode();
        ThroughDynamicCode();
        Dispatch(new Tea(), new Cake());
        Throw(7);
        Contend();
        Overlap().Wait();
        for (int i = 0; i < 3; i++)
            GC.Collect();
        string marks = Environment.GetEnvironmentVariable("WICK_MARKS");
        for (int i = 0; i < 3; i++)
        {
            long before = Stopwatch.GetTimestamp();
            Log.It.Order("tea", -i, before);
            System.IO.File.AppendAllText(marks, $"{before} mark before\n{Stopwatch.GetTimestamp()} mark after\n");
        }
        Log.It.Chat("unwanted");
        Log.It.Detail();
        Console.WriteLine(GC.CollectionCount(0) - collections);
    }

    [MethodImpl(Apart)] static void SetUp() => sink += Outer() & 1;
    [MethodImpl(Apart)] static void WarmUp() => sink += Outer() & 1;
    [MethodImpl(Apart)] static void Measure() => sink += Outer() & 1;

    static void Benchmark(string name)
    {
        var engine = new Engine();
        AwaitListener(engine);
        SetUp();
        engine.BenchmarkStart(name);
        engine.WorkloadWarmupStart(1);
        WarmUp();
        engine.WorkloadWarmupStop(1);
        for (int i = 0; i < 2; i++)
        {
            engine.WorkloadActualStart(1);
            Measure();
            engine.WorkloadActualStop(1);
        }
        engine.BenchmarkStop(name);
    }

    // Obeys its input, and answers each line.
    static int Serve()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("ready"))
            if (line == "work")
                Measure();
            else if (line == "await")
                AwaitListener(Log.It);
            else
                for (int i = int.Parse(line); i > 0; i--)
                    Log.It.Chat(Filler);
        return 7;
    }

    static readonly string Filler = new('x', 8000);

    static int Main(string[] arguments)
    {
        if (arguments[0] == "serve")
            return Serve();
        if (arguments[0] == "everything")
            Everything();
        else if (arguments[0] == "benchmark")
            Benchmark(arguments[1]);
        else
            foreach (string name in arguments[1..])
                Process.Start(Environment.ProcessPath, [typeof(Program).Assembly.Location, "benchmark", name]).WaitForExit();
        return 0;
    }
}
