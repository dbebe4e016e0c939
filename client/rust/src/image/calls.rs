use std::marker::PhantomData;
use std::ops::Deref;

use super::{Handle, ImageHandle, ImageInfo, Statistics};
use crate::buffer::Data;
use crate::call::new_change;
use crate::convert::FromWire;
use crate::{Client, Result, pb};

/// An image that a call made. It dereferences to its handle.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Stored<H> {
    /// For further calls.
    pub handle: H,
    /// As the call left it.
    pub image: ImageInfo,
    /// What the call cost.
    pub statistics: Statistics,
}

impl<H: Handle> Stored<H> {
    pub(crate) fn new(client: &Client, image: Option<pb::ImageInfo>, cost: Option<pb::Statistics>) -> Result<Self> {
        let image = ImageInfo::from_wire(image)?;
        Ok(Self { handle: H::named(client, image.name.clone()), image, statistics: Statistics::from_wire(cost)? })
    }
}

impl<H> Deref for Stored<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.handle
    }
}

/// What an image holds.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Downloaded<T> {
    /// Of one version.
    pub content: T,
    /// That version.
    pub image: ImageInfo,
    /// What the call cost.
    pub statistics: Statistics,
}

/// An image that a call changed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Changed {
    /// As the call left it.
    pub image: ImageInfo,
    /// What the call cost.
    pub statistics: Statistics,
}

impl Client {
    /// The workspace's images, in byte order of their names.
    pub fn list_images(&self) -> ListImages<'static> {
        ListImages::new(self, pb::ListImagesRequest::default())
    }

    /// Makes or replaces an image from an export, or from a file of a daemon's data directory.
    pub fn import_image(&self, name: impl Into<String>, data: impl Into<Data>) -> Import<'static> {
        Import::new(self, request!(ImportImageRequest { name: name.into(), change: new_change(), data: data.into() }))
    }
}

call! {
    /// See [`ImageHandle::info`] and [`ImageHandle::renew`].
    GetImage(GetImageRequest) -> ImageInfo
}

call! {
    /// See [`Client::list_images`].
    ListImages(ListImagesRequest) -> Vec<ImageInfo> {}
}

setters! {
    ListImages {} into {
        /// Only names that begin with this.
        prefix: String,
    }
}

impl ListImages<'_> {
    async fn run(mut self) -> Result<Vec<ImageInfo>> {
        let mut images = Vec::new();
        loop {
            let page = self.call.exchange(self.request.clone()).await?;
            images.extend(page.images);
            if page.next_page_token.is_empty() {
                return Vec::from_wire(images);
            }
            self.request.page_token = page.next_page_token;
        }
    }
}

call! {
    /// See [`ImageHandle::fork`].
    Fork<H>(ForkImageRequest) -> Stored<H> { _kind: PhantomData<H> }
}

change_options!(Fork<H>);

impl<H: Handle> Fork<'_, H> {
    async fn run(mut self) -> Result<Stored<H>> {
        let reply = self.call.exchange(self.request).await?;
        Stored::new(&self.call.client, reply.image, reply.statistics)
    }
}

call! {
    /// See [`ImageHandle::delete`].
    Delete(DeleteImageRequest) -> Statistics
}

impl Delete<'_> {
    fn change(&mut self) -> &mut pb::Change {
        self.request.change.get_or_insert_with(new_change)
    }

    condition_options!();
}

call! {
    /// See [`ImageHandle::set_retention`].
    SetRetention(SetRetentionRequest) -> Changed
}

changed_reply!(SetRetentionResponse);

impl SetRetention<'_> {
    fn change(&mut self) -> &mut pb::Change {
        self.request.change.get_or_insert_with(new_change)
    }

    condition_options!();
}

download_call! {
    /// See [`ImageHandle::export`].
    Export(ExportImageRequest) -> data: Data
}

piece_option!(Export);

upload_call! {
    /// See [`Client::import_image`].
    Import(ImportImageRequest) -> ImageHandle
}

setters! {
    Import {
        /// The image gets the version that it had, unless the name has had that version or a later one.
        keep_version: bool,
    }
}
