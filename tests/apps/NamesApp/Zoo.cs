using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Zoo
{
    class Animal { public Food Diet; }
    class Lion : Animal, IFed { public Den Home { get; set; } }
    interface IFed { }
    class Food { }
    class Den { }
    class Cage<T> { public T Tenant; public class Door<U> { public U Lock; } }
    class LionCage : Cage<Lion> { }
    class Pair { public Food Left, Right; }
    class Visit { public IFed Guest; public IEnumerable<Animal> Seen; public string Note; }
    struct Ticket { public Food Snack; public int Price; }
    class Booth { public Ticket Last; }

    // The runtime calls both of the nested classes "Entry", and both statics "Cache".
    static class North { public class Entry { } public static List<Entry> Cache; }
    static class South { public class Entry { } public static List<Entry> Cache; }

    // Only one of the two is set, and nothing in a snapshot tells which.
    static class FirstTwin { public static string Motto; }
    static class SecondTwin { public static string Motto; }

    static class Keeper
    {
        public static event Action Opened;
        public static object[] Exhibits { get; private set; }
        public static Ticket Season;
        static readonly TaskCompletionSource<int> never = new();

        public static void Fill()
        {
            North.Cache = new() { new() };
            South.Cache = new() { new(), new() };
            FirstTwin.Motto = null;
            SecondTwin.Motto = new string('m', 3);
            Season = new Ticket { Snack = new(), Price = 1 };
            var lion = new Lion { Diet = new(), Home = new() };
            Subscribe(lion);
            Opened();
            Exhibits = new object[]
            {
                new LionCage { Tenant = lion },
                new Cage<Lion>.Door<Den> { Lock = new() },
                new Pair { Left = new() },
                new Visit { Guest = lion, Seen = new List<Lion>(), Note = "note" },
                new Booth { Last = Season },
                new Dictionary<long, Lion> { [1] = lion },
                new North.Entry[1, 1],
                Feed(new()),
                Tour(new()),
            };
            Warden.NeverSet = null;
        }

        static void Subscribe(Lion subscriber) => Opened += () => GC.KeepAlive(subscriber);

        static async Task Feed(Food meal)
        {
            await never.Task;
            GC.KeepAlive(meal);
        }

        static IEnumerable<Den> Tour(Den start)
        {
            yield return start;
        }
    }

    static class Warden { public static string NeverSet; }
}
