using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Key { }
class Value { }
class WeaklyHeld { }
class Garbage { public Garbage Next; }

static class Commands
{
    static readonly List<object> kept = new();
    static readonly ConditionalWeakTable<Key, Value> weakTable = new();
    static volatile object sink;
    static volatile int ticks;
    static double stalled, shortestStall = 2;

    public static void Orders(int count) => Shop.Ledger.AddOrders(count);

    public static void Clear() => Shop.Ledger.Orders.Clear();

    // `count` weak-table entries with live keys, as many with dead keys, and as many weak handles to garbage.
    public static void Weak(int count)
    {
        for (int i = 0; i < count; i++)
        {
            var key = new Key();
            kept.Add(key);
            weakTable.Add(key, new Value());
            weakTable.Add(new Key(), new Value());
            GCHandle.Alloc(new WeaklyHeld(), GCHandleType.Weak);
        }
    }

    // One object each of `count` new types.
    public static void Types(int count) => Emit(Enumerable.Range(0, count).Select(i => "Generated.Type" + i));

    public static void HostileName() => Emit(new[] { "Evil\u001b[31m\nname\u009b" });

    static void Emit(IEnumerable<string> names)
    {
        ModuleBuilder module = null;
        int defined = 0;
        foreach (string name in names)
        {
            // A dynamic module slows down as it fills.
            if (defined++ % 500 == 0)
                module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Generated" + kept.Count),
                    AssemblyBuilderAccess.Run).DefineDynamicModule("Generated");
            kept.Add(Activator.CreateInstance(module.DefineType(name, TypeAttributes.Public).CreateType()));
        }
    }

    public static void Arrays(int count, int mebibytes)
    {
        for (int i = 0; i < count; i++)
            kept.Add(new long[(long)mebibytes << 17]);
    }

    // Resident memory that takes no time to walk.
    public static void Ballast(int mebibytes) => kept.Add(Enumerable.Repeat((byte)1, mebibytes << 20).ToArray());

    // `count` arrays, each referring to `degree` of the others at random.
    public static void Dense(int count, int degree)
    {
        var random = new Random(2);
        var nodes = Enumerable.Range(0, count).Select(_ => new Array[degree]).ToArray();
        foreach (var node in nodes)
            for (int i = 0; i < degree; i++)
                node[i] = nodes[random.Next(count)];
        kept.Add(nodes);
    }

    // Threads that allocate flat out. Some of it lives long enough to be promoted, which brings background GCs.
    public static void Churn(int threads)
    {
        for (int i = 0; i < threads; i++)
            Background(() =>
            {
                var recent = new object[50_000];
                for (long n = 0; ; n++)
                {
                    sink = new Garbage { Next = new Garbage() };
                    if (n % 16 == 0)
                        recent[n / 16 % recent.Length] = new byte[200];
                }
            });
    }

    // 40 kB every 10 ms, without which dotnet-gcdump waits for seconds on an idle target.
    public static void Trickle() => Background(() =>
    {
        for (; ; Thread.Sleep(10))
            sink = new byte[40_000];
    });

    public static void Listen(int keywords)
    {
        Listener.Keywords = keywords;
        kept.Add(new Listener());
    }

    public static void Collect() => GC.Collect();

    public static object FullCollections() => GC.CollectionCount(2);

    // The runtime's own sum of its pauses, in milliseconds. .NET 7 and later have it.
    public static object Paused() =>
        ((TimeSpan)typeof(GC).GetMethod("GetTotalPauseDuration").Invoke(null, null)).TotalMilliseconds;

    // The milliseconds, since it was first asked, for which a thread that wakes every millisecond was held up. Unlike
    // the runtime's own sum, this includes heap walks.
    public static object Stalled()
    {
        if (ticks == 0)
            Background(() =>
            {
                for (var clock = Stopwatch.StartNew(); ; clock.Restart(), ticks++)
                {
                    Thread.Sleep(1);
                    double late = clock.Elapsed.TotalMilliseconds - 1;
                    if (late > shortestStall)
                        stalled += late;
                }
            });
        for (int seen = ticks; ticks < seen + 2;)
            Thread.Sleep(1);
        return stalled;
    }

    public static void IgnoreStallsUnder(int milliseconds) => shortestStall = milliseconds;

    static void Background(ThreadStart work) => new Thread(work) { IsBackground = true }.Start();

    class Listener : EventListener
    {
        public static int Keywords;

        protected override void OnEventSourceCreated(EventSource source)
        {
            if (source.Name == "Microsoft-Windows-DotNETRuntime")
                EnableEvents(source, EventLevel.Informational, (EventKeywords)Keywords);
        }

        protected override void OnEventWritten(EventWrittenEventArgs data) { }
    }
}
