using System;
using System.Linq;

namespace Shop;

class Order
{
    static Order[] orders;

    static void Main()
    {
        orders = Enumerable.Range(0, 10).Select(_ => new Order()).ToArray();
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
        GC.KeepAlive(orders);
    }
}
