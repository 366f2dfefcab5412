// Each command leaks that many items of about a kilobyte.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text;
using System.Threading;
using System.Threading.Channels;
using System.Threading.Tasks;

namespace Planted
{
    class Payload
    {
        public readonly byte[] Bytes = new byte[1000];

        public void Touch(object state) => Bytes[0]++;
    }

    class AuditRecord : Payload { }
    class Poller : Payload { }
    class Upload : Payload { }
    class Annotation : Payload { }
    class Job : Payload { }
    class Message : Payload { }
    class Scratch : Payload { }
    class Session : Payload { }
    class Visit : Payload { }
    class Reading : Payload { }
    class Draft : Payload { }
    class Parcel : Payload { }
    class Scope : Payload { public Scope Outer; }

    class Subscriber : Payload
    {
        public void OnChanged(object sender, EventArgs change) => Touch(sender);
    }

    class Connection : Payload
    {
        ~Connection() => Thread.Sleep(Timeout.Infinite);
    }

    class Document { }

    class Tenant
    {
        public readonly ConcurrentQueue<Visit> Visits = new();
    }

    class PluginContext : AssemblyLoadContext
    {
        public PluginContext() : base(isCollectible: true) { }
    }

    public static class Plugin
    {
        public static byte[] State;

        public static void Start(int kilobytes)
        {
            State = new byte[kilobytes * 1000];
            AppDomain.CurrentDomain.ProcessExit += (sender, exit) => State = null;
        }
    }

    static class Leaks
    {
        static readonly List<AuditRecord> auditLog = new();
        static event EventHandler PriceChanged;
        static readonly CancellationTokenSource shutdown = new();
        static readonly List<Document> documents = new();
        static readonly ConditionalWeakTable<Document, Annotation> annotations = new();
        static readonly TaskCompletionSource<bool> neverReady = new();
        static readonly Channel<Message> outbox = Channel.CreateUnbounded<Message>();
        [ThreadStatic] static List<Scratch> scratches;
        static readonly Dictionary<int, Session> sessionsById = new();
        static readonly List<Session> sessionsByAge = new();
        static readonly List<long> samples = new();
        static readonly StringBuilder transcript = new();
        static readonly Tenant[] tenants = { new(), new(), new(), new(), new() };
        static readonly ThreadLocal<List<Draft>> drafts = new(() => new());
        static readonly AsyncLocal<Scope> scope = new();
        static List<Parcel> inbox = new(), archive;
        static int internedCount;
        static bool isLooping;
        static int readingsDue;

        static void Repeat(int count, Action action)
        {
            for (int i = 0; i < count; i++)
                action();
        }

        public static void Collection(int count) => Repeat(count, () => auditLog.Add(new AuditRecord()));

        public static void Event(int count)
        {
            Repeat(count, () => PriceChanged += new Subscriber().OnChanged);
            PriceChanged(null, EventArgs.Empty);
        }

        public static void Timers(int count) => Repeat(count, () =>
        {
            var poller = new Poller();
            Timer timer = null;
            timer = new Timer(_ => poller.Touch(timer), null, TimeSpan.FromDays(1), TimeSpan.FromDays(1));
        });

        public static void Cancellation(int count) => Repeat(count, () => shutdown.Token.Register(new Upload().Touch, null));

        public static void WeakTable(int count) => Repeat(count, () =>
        {
            documents.Add(new Document());
            annotations.Add(documents[^1], new Annotation());
        });

        public static void Finalizer(int count) => Repeat(count, () => new Connection());

        public static void Tasks(int count) => Repeat(count, () => _ = RunWhenReady(new Job()));

        static async Task RunWhenReady(Job job) => job.Touch(await neverReady.Task);

        public static void Backlog(int count) => Repeat(count, () => outbox.Writer.TryWrite(new Message()));

        public static void Pinned(int count) => Repeat(count, () => GCHandle.Alloc(new byte[1000], GCHandleType.Pinned));

        public static void ThreadStatic(int count) => Repeat(count, () => (scratches ??= new()).Add(new Scratch()));

        // Each plugin subscribes to an event of the host, so Unload never takes effect.
        public static void LoadContext(int count) => Repeat(5, () =>
        {
            var context = new PluginContext();
            Assembly copy = context.LoadFromAssemblyPath(typeof(Plugin).Assembly.Location);
            copy.GetType(typeof(Plugin).FullName).GetMethod(nameof(Plugin.Start)).Invoke(null, new object[] { count / 5 });
            context.Unload();
        });

        public static void TwoHolders(int count) => Repeat(count, () =>
        {
            sessionsByAge.Add(new Session());
            sessionsById.Add(sessionsById.Count, sessionsByAge[^1]);
        });

        public static void Values(int count) => Repeat(count * 125, () => samples.Add(samples.Count));

        public static void Text(int count) => Repeat(count, () => transcript.Append('x', 500));

        public static void Field(int count) => Repeat(count / tenants.Length, () =>
            Array.ForEach(tenants, tenant => tenant.Visits.Enqueue(new Visit())));

        public static void ThreadLocal(int count) => Repeat(count, () => drafts.Value.Add(new Draft()));

        public static void AsyncLocal(int count) => Repeat(count, () => scope.Value = new Scope { Outer = scope.Value });

        public static void Interned(int count) => Repeat(count, () => string.Intern($"{internedCount++,500}"));

        // Each holder alone rises and falls.
        public static void Handover(int count)
        {
            Repeat(count, () => (inbox ?? archive).Add(new Parcel()));
            (inbox, archive) = (archive, inbox);
        }

        public static void Assemblies(int count) => Repeat(count, () =>
            AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Made"), AssemblyBuilderAccess.Run));

        // The loop is reached only through the timer of its delay, which is not to blame.
        public static void Loop(int count)
        {
            if (!isLooping)
                _ = KeepReadings();
            isLooping = true;
            Volatile.Write(ref readingsDue, count);
            while (Volatile.Read(ref readingsDue) > 0)
                Thread.Sleep(1);
        }

        static async Task KeepReadings()
        {
            for (var readings = new List<Reading>();; await Task.Delay(200))
                for (; Volatile.Read(ref readingsDue) > 0; Interlocked.Decrement(ref readingsDue))
                    readings.Add(new Reading());
        }

        public static void Native(int count)
        {
            byte[] content = new byte[1000];
            Repeat(count, () => Marshal.Copy(content, 0, Marshal.AllocHGlobal(content.Length), content.Length));
        }
    }
}
