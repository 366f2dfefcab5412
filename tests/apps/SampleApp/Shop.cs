// The "orders" heap: seven objects and about eleven references an order.
using System;
using System.Collections.Generic;

namespace Shop
{
    class Customer
    {
        public string Name;
        public long Id;
    }

    class Product
    {
        public string Name;
        public decimal Price;
    }

    class Line
    {
        public Product Product;
        public int Quantity;
    }

    class Order
    {
        public long Id;
        public Customer Customer;
        public string Note;
        public List<Line> Lines;
    }

    static class Ledger
    {
        public static readonly Dictionary<long, Order> Orders = new();
        static readonly List<Customer> customers = new();
        static readonly List<Product> products = new();
        static readonly Random random = new(1);

        // One customer for ten orders, and one product for a hundred.
        public static void AddOrders(int count)
        {
            while (customers.Count * 10 < Orders.Count + count)
                customers.Add(new Customer { Id = customers.Count, Name = "customer " + customers.Count });
            while (products.Count * 100 < Orders.Count + count)
                products.Add(new Product { Price = products.Count, Name = "product " + products.Count });
            for (int i = 0; i < count; i++)
            {
                long id = Orders.Count;
                var order = new Order
                {
                    Id = id,
                    Customer = customers[random.Next(customers.Count)],
                    Note = "note for order " + id,
                    Lines = new List<Line>(3),
                };
                for (int line = 0; line < 3; line++)
                    order.Lines.Add(new Line { Product = products[random.Next(products.Count)], Quantity = line });
                Orders.Add(id, order);
            }
        }
    }
}
