/// A client and a name. Making one costs no call, and dropping one deletes nothing.
pub trait Handle: private::Sealed + Send + 'static {}

pub(super) mod private {
    pub trait Sealed {
        fn named(client: &crate::Client, name: String) -> Self;
    }
}

/// A handle with the calls that every image has, and the client's method that makes it.
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident, $maker:ident) => {
        $(#[$meta])*
        #[derive(Debug, Clone)]
        pub struct $name {
            pub(crate) client: $crate::Client,
            name: String,
        }

        impl $crate::Client {
            $(#[$meta])*
            ///
            /// This makes no call, and the image need not exist.
            pub fn $maker(&self, name: impl Into<String>) -> $name {
                $crate::image::Sealed::named(self, name.into())
            }
        }

        impl $crate::image::Handle for $name {}

        impl $crate::image::Sealed for $name {
            fn named(client: &$crate::Client, name: String) -> Self {
                Self { client: client.clone(), name }
            }
        }

        impl $name {
            /// The image's name.
            pub fn name(&self) -> &str {
                &self.name
            }

            /// The client that makes its calls.
            pub fn client(&self) -> &$crate::Client {
                &self.client
            }

            /// What the daemon knows about the image without reading it.
            pub fn info(&self) -> $crate::image::GetImage<'static> {
                $crate::image::GetImage::new(&self.client, request!(GetImageRequest { name: self.name() }))
            }

            /// [`info`](Self::info) that counts as a use, which puts off the image's expiry.
            pub fn renew(&self) -> $crate::image::GetImage<'static> {
                let request = $crate::pb::GetImageRequest { name: self.name.clone(), renew: true };
                $crate::image::GetImage::new(&self.client, request)
            }

            /// Copies the image on the device. It replaces another only with `replace` or `expected_version`.
            pub fn fork(&self, name: impl Into<String>) -> $crate::image::Fork<'static, Self> {
                let change = Some($crate::call::new_change());
                let request = $crate::pb::ForkImageRequest { source: self.name.clone(), name: name.into(), change };
                $crate::image::Fork::new(&self.client, request, std::marker::PhantomData)
            }

            /// Deletes the image. This is not sent again after a broken connection.
            pub fn delete(&self) -> $crate::image::Delete<'static> {
                let change = Some($crate::call::new_change());
                $crate::image::Delete::new(&self.client, $crate::pb::DeleteImageRequest { name: self.name.clone(), change })
            }

            /// Changes only how the image is kept, and only in what `retention` sets.
            pub fn set_retention(&self, retention: $crate::image::Retention) -> $crate::image::SetRetention<'static> {
                let retention = $crate::convert::IntoWire::into_wire(retention);
                let change = Some($crate::pb::Change { retention, ..$crate::call::new_change() });
                let request = $crate::pb::SetRetentionRequest { name: self.name.clone(), change };
                $crate::image::SetRetention::new(&self.client, request)
            }

            /// The whole image in the stored format, for [`Client::import_image`](crate::Client::import_image).
            pub fn export(&self) -> $crate::image::Export<'static> {
                $crate::image::Export::new(&self.client, request!(ExportImageRequest { name: self.name() }))
            }
        }
    };
}

/// A call that makes or replaces an image, and gives its handle.
macro_rules! upload_call {
    ($(#[$meta:meta])* $name:ident($request:ident) -> $handle:ident) => {
        call! { $(#[$meta])* $name($request) -> $crate::image::Stored<$handle> {} }
        change_options!($name);

        impl $name<'_> {
            async fn run(mut self) -> $crate::Result<$crate::image::Stored<$handle>> {
                let reply = self.call.exchange(self.request).await?;
                $crate::image::Stored::new(&self.call.client, reply.image, reply.statistics)
            }
        }
    };
}

/// A call that gives what an image holds, which is in the reply's `$field`.
macro_rules! download_call {
    ($(#[$meta:meta])* $name:ident($request:ident) -> $field:ident: $content:ty) => {
        call! { $(#[$meta])* $name($request) -> $crate::image::Downloaded<$content> {} }

        impl $name<'_> {
            async fn run(mut self) -> $crate::Result<$crate::image::Downloaded<$content>> {
                use $crate::convert::FromWire;
                let reply = self.call.exchange(self.request).await?;
                Ok($crate::image::Downloaded {
                    image: FromWire::from_wire(reply.image)?,
                    content: FromWire::from_wire(reply.$field)?,
                    statistics: FromWire::from_wire(reply.statistics)?,
                })
            }
        }
    };
}

/// For a download of plain bytes.
macro_rules! piece_option {
    ($name:ident) => {
        impl<'a> $name<'a> {
            /// Takes the bytes piece by piece as they come, and leaves the result's `content` empty. An error ends the
            /// call as [`Cancelled`](crate::ErrorKind::Cancelled), and is its source.
            pub fn on_piece(mut self, listener: impl FnMut($crate::Bytes) -> std::io::Result<()> + Send + 'a) -> Self {
                self.call.listeners.on_piece = Some(Box::new(listener));
                self
            }
        }
    };
}

/// For a call that gives a [`Changed`](super::Changed).
macro_rules! changed_reply {
    ($($reply:ident),*) => {$(
        impl $crate::convert::FromWire<$crate::pb::$reply> for $crate::image::Changed {
            fn from_wire(reply: $crate::pb::$reply) -> $crate::Result<Self> {
                use $crate::convert::FromWire;
                Ok(Self { image: FromWire::from_wire(reply.image)?, statistics: FromWire::from_wire(reply.statistics)? })
            }
        }
    )*};
}

handle! {
    /// A handle of an image of any kind.
    ImageHandle, image
}
