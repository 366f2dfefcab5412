// The "orders" heap under NativeAOT. It reads "orders N" or "churn", and answers each line with one line.
using System;
using System.Threading;

Console.WriteLine("ready");
for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("done"))
{
    if (line == "churn")
        new Thread(Churn) { IsBackground = true }.Start();
    else
        Shop.Ledger.AddOrders(int.Parse(line.Split(' ')[1]));
}

static void Churn()
{
    var recent = new object[50_000];
    for (long n = 0; ; n++)
        recent[n % 16 == 0 ? n / 16 % recent.Length : 0] = new byte[200];
}
