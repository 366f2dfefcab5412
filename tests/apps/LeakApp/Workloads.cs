// What a healthy service does with its memory.
using System;
using System.Collections.Generic;

namespace Planted
{
    class Page : Payload { }
    class Price : Payload { }
    class Row : Payload { }

    static class Workloads
    {
        const int MostPages = 12000, MostPrices = 5000, BatchSize = 6000;
        static readonly Dictionary<int, Page> pages = new();
        static readonly Dictionary<int, Price> prices = new();
        static readonly List<Row> batch = new();
        static readonly List<string> inFlight = new();
        static readonly Random random = new(1);
        static int nextPage;

        // Turns over a full cache that is larger than any leak here, and leaves a varying amount of work in flight.
        public static void Churn(int count)
        {
            for (int end = Math.Max(nextPage + count, MostPages); nextPage < end; nextPage++)
            {
                pages.Remove(nextPage - MostPages);
                pages.Add(nextPage, new Page());
            }
            inFlight.Clear();
            for (int left = random.Next(count); left > 0; left--)
                inFlight.Add(new string('r', 200));
        }

        public static void Warm(int count)
        {
            for (int i = 0; i < count && prices.Count < MostPrices; i++)
                prices.Add(prices.Count, new Price());
        }

        public static void Sawtooth(int count)
        {
            if (batch.Count >= BatchSize)
                batch.Clear();
            for (int i = 0; i < count; i++)
                batch.Add(new Row());
        }
    }
}
