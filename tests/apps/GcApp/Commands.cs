// Gives the garbage collector known work, and reports the runtime's own figures.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Threading;

class Link { public Link Next; public long Value; }
class Elder { }
class Crumb { public long A, B, C; }
class Loaf { public long A, B, C, D, E, F, G, H, I, J, K, L, M; }

static class Commands
{
    static readonly List<object> kept = new();
    static readonly object[] recent = new object[100_000];
    static volatile object sink;

    public static void Chain(int thousands)
    {
        Link head = null;
        for (int i = 0; i < thousands * 1000; i++)
            head = new Link { Next = head };
        kept.Add(head);
    }

    public static void Elders(int count) => kept.Add(Enumerable.Range(0, count).Select(_ => new Elder()).ToArray());

    // Small objects, of which one in `lasting` outlives a collection or two. Answers with the milliseconds it took.
    public static object Churn(int mebibytes, int lasting)
    {
        var watch = Stopwatch.StartNew();
        for (long n = 0, slot = 0; n < (long)mebibytes << 15; n += lasting)
        {
            for (int i = 1; i < lasting; i++)
                sink = new Link();
            recent[slot++ % recent.Length] = new Link();
        }
        return watch.Elapsed.TotalMilliseconds;
    }

    // Three quarters of the bytes are Loaf (120 each) and one quarter Crumb (40), in random order.
    public static void Bake(int mebibytes)
    {
        var random = new Random(1);
        for (long n = 0; n < ((long)mebibytes << 20) / 80; n++)
            sink = random.Next(2) == 0 ? new Crumb() : new Loaf();
    }

    public static void Large(int mebibytes)
    {
        for (int i = 0; i < mebibytes; i++)
            sink = new byte[1 << 20];
    }

    // Leaves `count` holes of 1 MiB between as many live arrays.
    public static void Holes(int count)
    {
        var arrays = Enumerable.Range(0, 2 * count).Select(_ => new byte[1 << 20]).ToArray();
        kept.Add(arrays);
        for (int i = 0; i < arrays.Length; i += 2)
            arrays[i] = null;
    }

    public static void Pin(int count)
    {
        for (int i = 0; i < count; i++)
        {
            GCHandle.Alloc(new short[50], GCHandleType.Pinned);
            sink = new byte[2000];
        }
    }

    public static void Collect(int generation) => GC.Collect(generation);

    public static void Collections(int count)
    {
        for (int i = 0; i < count; i++)
            GC.Collect(0);
    }

    public static void CompactLarge()
    {
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        GC.Collect();
    }

    // A background collection with young ones inside it, if the heap is large enough for it to last.
    public static void Background(int young)
    {
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        for (int i = 0; i < young; i++)
        {
            Thread.Sleep(1);
            GC.Collect(0);
        }
    }

    // What a runtime is too old to offer is null.
    public static object Figures()
    {
        object info = GC.GetGCMemoryInfo();
        object Property(string name) => info.GetType().GetProperty(name)?.GetValue(info);
        return JsonSerializer.Serialize(new Dictionary<string, object>
        {
            ["counts"] = new[] { GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2) },
            ["server"] = GCSettings.IsServerGC,
            ["allocated_bytes"] = GC.GetTotalAllocatedBytes(precise: false),
            ["pause_ms"] = ((TimeSpan?)typeof(GC).GetMethod("GetTotalPauseDuration")?.Invoke(null, null))
                ?.TotalMilliseconds,
            ["number"] = Property("Index"),
            ["heap_bytes"] = Property("HeapSizeBytes"),
            ["free_bytes"] = Property("FragmentedBytes"),
            ["promoted_bytes"] = Property("PromotedBytes"),
            ["committed_bytes"] = Property("TotalCommittedBytes"),
            ["pinned_objects"] = Property("PinnedObjectsCount"),
            ["generations"] = Generations(info),
        });
    }

    // GenerationInfo is a span, which reflection cannot return, so this reads the fields behind it.
    static long[][] Generations(object info)
    {
        const System.Reflection.BindingFlags Hidden =
            System.Reflection.BindingFlags.NonPublic | System.Reflection.BindingFlags.Instance;
        object data = info.GetType().GetField("_data", Hidden)?.GetValue(info);
        string[] names = { "SizeBeforeBytes", "FragmentationBeforeBytes", "SizeAfterBytes", "FragmentationAfterBytes" };
        return data?.GetType().GetFields(Hidden).Where(field => field.Name.StartsWith("_generationInfo"))
            .OrderBy(field => field.Name).Select(field => field.GetValue(data))
            .Select(one => names.Select(name => (long)one.GetType().GetProperty(name).GetValue(one)).ToArray())
            .ToArray();
    }
}
