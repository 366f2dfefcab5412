// An ASP.NET Core service on a free loopback port. It prints its address, and then answers each line with one line:
//   load N   makes N ordinary requests of itself
//   leak N   makes N requests that each leave a subscriber on a singleton's event
//   stop N   makes N requests that each leave a callback on the application's stopping token
//   hook N   makes N requests that each leave a listener on an options monitor
using Microsoft.Extensions.Caching.Memory;
using Microsoft.Extensions.Options;
using Web;

var builder = WebApplication.CreateBuilder(args);
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
builder.Services.AddMemoryCache().AddSingleton<PriceFeed>().AddScoped<Basket>();
var app = builder.Build();
app.MapGet("/products/{id}", (int id, IMemoryCache cache) =>
    cache.GetOrCreate(id, _ => new Product(id, "product " + id, new string('d', 2000))));
app.MapPost("/baskets", (Product product, Basket basket) => basket.Add(product));
app.MapPost("/watched-baskets", (Product product, Basket basket, PriceFeed feed) =>
{
    feed.Changed += basket.Reprice;
    return basket.Add(product);
});
app.MapPost("/saved-baskets", (Product product, Basket basket, IHostApplicationLifetime lifetime) =>
{
    lifetime.ApplicationStopping.Register(() => basket.Reprice(null, null));
    return basket.Add(product);
});
app.MapPost("/tuned-baskets", (Product product, Basket basket, IOptionsMonitor<HostOptions> options) =>
{
    options.OnChange(_ => basket.Reprice(null, null));
    return basket.Add(product);
});
await app.StartAsync();

using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new(app.Urls.Single()) };
Console.WriteLine(client.BaseAddress);
for (string line; (line = Console.ReadLine()) != null;)
{
    string[] words = line.Split(' ');
    string path = words[0] switch { "leak" => "watched-", "stop" => "saved-", "hook" => "tuned-", _ => "" } + "baskets";
    var requests = Enumerable.Range(0, int.Parse(words[1]));
    await Parallel.ForEachAsync(requests, new ParallelOptions { MaxDegreeOfParallelism = 8 }, async (i, token) =>
    {
        var product = await client.GetFromJsonAsync<Product>("products/" + i % 200, token);
        using var answer = await client.PostAsJsonAsync(path, product, token);
        answer.EnsureSuccessStatusCode();
    });
    Console.WriteLine("done");
}

namespace Web
{
    record Product(int Id, string Name, string Description);

    class PriceFeed
    {
        public event EventHandler Changed;

        public void Announce() => Changed?.Invoke(this, EventArgs.Empty);
    }

    class Basket
    {
        readonly List<Product> products = new();

        public int Add(Product product)
        {
            products.Add(product);
            return products.Count;
        }

        public void Reprice(object sender, EventArgs change) => products.Clear();
    }
}
