// Graphs whose dominators can be worked out on paper. An object of one or two references takes 24 or 32 bytes, and
// a byte array 24 more than its length.
using System.Collections.Generic;

namespace Planted
{
    class Top { public Left Left; public Right Right; }
    class Left { public Bottom Bottom; }
    class Right { public Bottom Bottom; }
    class Bottom { public byte[] Bytes; }
    class RingLink { public RingLink Next; public byte[] Bytes; }
    class Link { public Link Next; }
    class DoubleLink { public DoubleLink Next, Previous; }
    class Item { }

    static class Shapes
    {
        static Top diamond;
        static Left west;
        static Right east;
        static RingLink ring;
        static Link chain;
        static DoubleLink head;
        static Item[] array;
        static readonly LinkedList<Item> recent = new();
        static readonly Dictionary<int, LinkedListNode<Item>> recentByKey = new();

        public static void Diamond(int bytes)
        {
            var bottom = new Bottom { Bytes = new byte[bytes] };
            diamond = new Top { Left = new Left { Bottom = bottom }, Right = new Right { Bottom = bottom } };
        }

        // A diamond with no top: only the roots together dominate its bottom.
        public static void Shared(int bytes)
        {
            west = new Left { Bottom = new Bottom { Bytes = new byte[bytes] } };
            east = new Right { Bottom = west.Bottom };
        }

        public static void Ring(int count)
        {
            RingLink last = ring = new RingLink { Bytes = new byte[1000] };
            for (int i = 1; i < count; i++)
                ring = new RingLink { Next = ring, Bytes = new byte[1000] };
            last.Next = ring;
        }

        public static void Chain(int count)
        {
            for (int i = 0; i < count; i++)
                chain = new Link { Next = chain };
        }

        public static void DoubleChain(int count)
        {
            head = new DoubleLink();
            for (int i = 1; i < count; i++)
                head = head.Previous = new DoubleLink { Next = head };
        }

        public static void Array(int count)
        {
            array = new Item[count];
            for (int i = 0; i < count; i++)
                array[i] = new Item();
        }

        // A least-recently-used cache: every node is held by its neighbours and by a table.
        public static void Lru(int count)
        {
            for (int i = 0; i < count / 2; i++)
                recentByKey.Add(i, recent.AddLast(new Item()));
        }
    }
}
