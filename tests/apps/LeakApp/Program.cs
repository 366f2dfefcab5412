// Leaks, healthy workloads and known shapes. It reads one command a line and answers each with one line. A command is
// a method of Leaks, Workloads or Shapes, in any letter case, and a number.
using System;
using System.Linq;
using System.Reflection;
using Planted;

static class Program
{
    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("done"))
        {
            string[] words = line.Split(' ');
            var command = new[] { typeof(Leaks), typeof(Workloads), typeof(Shapes) }
                .Select(type => type.GetMethod(words[0], BindingFlags.Public | BindingFlags.Static | BindingFlags.IgnoreCase))
                .Single(method => method != null);
            command.Invoke(null, new object[] { int.Parse(words[1]) });
        }
    }
}
